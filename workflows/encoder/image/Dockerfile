# Two compilers, pytest, and one version of Eigen. BASE is a Debian or Ubuntu with micromamba.
ARG BASE
FROM $BASE
USER root
RUN command -v clang++ || { apt-get update && apt-get install -y --no-install-recommends g++ clang python3-pytest; }
ARG EIGEN
RUN micromamba create --yes --quiet --no-deps --prefix /opt/eigen --channel conda-forge "eigen=$EIGEN"
ENV CPLUS_INCLUDE_PATH=/opt/eigen/include/eigen3
