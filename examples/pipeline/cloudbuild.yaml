# Copy promote.sh and the two revisions to pipeline/. The live revision is kept in a bucket:
# upload live.toml there once.
substitutions:
  _BUCKET: YOUR-BUCKET

availableSecrets:
  secretManager:
    - versionName: projects/$PROJECT_ID/secrets/openai-api-key/versions/latest
      env: OPENAI_API_KEY

steps:
  - id: fetch-live
    name: gcr.io/cloud-builders/gcloud
    args: [storage, cp, "gs://${_BUCKET}/live.toml", pipeline/live.toml]

  # One step, because the servers end with their container. It fails the build unless the gate passes.
  - id: evaluate-and-gate
    name: python:3.12
    env: ["BAKEOFF_MODEL=openai:gpt-4o-mini"]
    secretEnv: [OPENAI_API_KEY]
    script: |
      #!/usr/bin/env bash
      set -euo pipefail
      pip install "bakeoff[serve] @ git+https://YOUR-GIT-HOST/bakeoff.git"
      bash pipeline/promote.sh pipeline/live.toml pipeline/candidate.toml

  - id: promote
    name: gcr.io/cloud-builders/gcloud
    args: [storage, cp, pipeline/live.toml, "gs://${_BUCKET}/live.toml"]

artifacts:
  objects:
    location: gs://${_BUCKET}/gate-reports/$BUILD_ID
    paths: [gate-reports/junit.xml, gate-reports/summary.md]

timeout: 3600s
