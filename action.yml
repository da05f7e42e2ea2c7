name: Pocket verify
description: Says what the tests prove about a pull request. Its code runs only in a browser sandbox.

inputs:
  project:
    description: The project's folder in the repository.
    default: .
  base:
    description: The revision to compare with. By default, the pull request's base branch. Check out with fetch-depth 0.
    default: ""
  options:
    description: Further options of `pocket-agent verify`, with spaces between them.
    default: ""

# The checkout may be a stranger's. So Python never imports from it (-I), and no input is pasted into a script.
runs:
  using: composite
  steps:
    - name: Install
      shell: bash
      working-directory: ${{ runner.temp }}
      run: |
        python3 -I -m venv pocket-agent
        pocket-agent/bin/python -I -m pip install --quiet "$GITHUB_ACTION_PATH"
    - name: Verify
      shell: bash
      env:
        PROJECT: ${{ inputs.project }}
        BASE: ${{ inputs.base || format('origin/{0}', github.base_ref) }}
        OPTIONS: ${{ inputs.options }}
      run: |
        report=$(mktemp "$RUNNER_TEMP/report-XXXXXX")
        # A test's name or message must not pass for a workflow command.
        pause=$(python3 -I -c 'import secrets; print(secrets.token_hex())')
        echo "::stop-commands::$pause"
        trap 'echo "::$pause::"; cat "$report" >> "$GITHUB_STEP_SUMMARY"' EXIT
        set -f
        # shellcheck disable=SC2086
        "$RUNNER_TEMP/pocket-agent/bin/pocket-agent" verify "$PROJECT" --base "$BASE" --markdown "$report" $OPTIONS 2>&1
