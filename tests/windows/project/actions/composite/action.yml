runs:
  using: composite
  steps:
    - id: script
      uses: ./actions/script
      with: {text: 'a "quoted" é'}
    - shell: cmd
      run: if exist "${{ github.action_path }}\action.yml" echo composite got ${{ steps.script.outputs.length }}
