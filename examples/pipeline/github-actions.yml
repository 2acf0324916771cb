# Copy to .github/workflows/, and promote.sh and the two revisions to pipeline/.
name: Gate the agent

on:
  push:
    branches: [main]
    paths: [pipeline/candidate.toml]

permissions:
  contents: write

concurrency: promote

jobs:
  promote:
    runs-on: ubuntu-latest
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.12"
      - name: Install bakeoff
        run: pip install "bakeoff[serve] @ git+https://YOUR-GIT-HOST/bakeoff.git"
      - name: Start both revisions, evaluate them and gate
        env:
          BAKEOFF_MODEL: openai:gpt-4o-mini
          OPENAI_API_KEY: ${{ secrets.OPENAI_API_KEY }}
        run: bash pipeline/promote.sh pipeline/live.toml pipeline/candidate.toml
      - name: Record the promotion
        run: |
          git config user.name "bakeoff gate"
          git config user.email "gate@example.org"
          git diff --quiet -- pipeline/live.toml || git commit -m "Promote the candidate" -- pipeline/live.toml
          git push
      - name: Show the summary
        if: always()
        run: cat gate-reports/summary.md >> "$GITHUB_STEP_SUMMARY" || true
      - uses: actions/upload-artifact@v4
        if: always()
        with:
          name: gate-reports
          path: gate-reports/
