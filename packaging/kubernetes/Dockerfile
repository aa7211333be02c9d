# The image of a pool's agents, and of the server in server.yaml. Its context is a bundle, with kubectl in `tools` for
# the server, and micromamba there for conda and Node:
#
#   ciorch bundle context && cp "$(command -v kubectl)" "$(command -v micromamba)" context/tools/
#   docker build --file packaging/kubernetes/Dockerfile --tag REGISTRY/ciorch context
ARG BASE=debian:bookworm-slim
FROM $BASE

# The bundle's git reaches no remote, as the server and the jobs with no container may have to. The server needs
# libgit2 too, in the version that ciorch was built against, and libpq for PostgreSQL.
RUN command -v git || { apt-get update && \
    apt-get install --yes --no-install-recommends ca-certificates curl git git-lfs libgit2-1.5 libpq5 openssh-client && \
    rm -rf /var/lib/apt/lists/*; }

COPY . /ciorch
# kubectl is moved out, or it would be copied into every pod.
RUN mkdir -p /usr/local/bin && ln -s /ciorch/ciorch /usr/local/bin/ciorch && \
    if [ -e /ciorch/tools/kubectl ]; then mv /ciorch/tools/kubectl /usr/local/bin/; fi
ENV PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin
CMD ["ciorch", "agent"]
