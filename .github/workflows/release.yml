name: Release

on:
  push:
    tags: ["v*"]

permissions:
  contents: write

jobs:
  release:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-python@v6
        with:
          python-version: "3.13"
      - uses: actions/setup-node@v5
        with:
          node-version: 22
      - run: make site wheel
      - run: zip -r "../pocket-agent-site-$GITHUB_REF_NAME.zip" .
        working-directory: dist/site
      - run: >-
          gh release create "$GITHUB_REF_NAME" --verify-tag --generate-notes
          dist/site/pocket-agent.html dist/*.zip dist/*.whl
        env:
          GH_TOKEN: ${{ github.token }}
