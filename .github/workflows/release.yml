name: Release

on:
  push:
    tags: ["v[0-9]*"]

permissions:
  contents: read

jobs:
  checks:
    uses: ./.github/workflows/ci.yml

  # This job runs the dependencies' code, so it has no right to publish and takes nothing from a cache.
  build:
    runs-on: ubuntu-latest
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-go@v6
        with:
          go-version: "1.26" # The newest patch, where go.work has the oldest.
          check-latest: true
          cache: false
      - uses: actions/setup-node@v5
        with:
          node-version: 22
          package-manager-cache: false
      - run: make dist VERSION="$GITHUB_REF_NAME" IMAGE="ghcr.io/${GITHUB_REPOSITORY,,}"
      - name: Try the program that is shipped
        run: |
          tar -xzf dist/stile_*_linux_amd64.tar.gz -C "$RUNNER_TEMP" stile stile-verifier
          "$RUNNER_TEMP/stile-verifier" --version
          "$RUNNER_TEMP/stile" test testdata/examples
      - uses: actions/upload-artifact@v4
        with:
          name: dist
          path: |
            dist/stile*
            dist/checksums.txt
          if-no-files-found: error

  publish:
    needs: [checks, build]
    runs-on: ubuntu-latest
    timeout-minutes: 15
    permissions:
      contents: write
      packages: write
    env:
      GH_TOKEN: ${{ github.token }}
      GH_REPO: ${{ github.repository }}
    steps:
      - uses: actions/download-artifact@v5
        with:
          name: dist
      - run: sha256sum --check checksums.txt
      - name: Push the image
        run: |
          version=${GITHUB_REF_NAME#v}
          skopeo login ghcr.io --username "$GITHUB_ACTOR" --password-stdin <<<"$GH_TOKEN"
          skopeo copy --all --preserve-digests "oci-archive:stile_${version}_image.tar" "docker://ghcr.io/${GITHUB_REPOSITORY,,}:$version"
      - name: Tag the engine's module
        run: |
          gh api "repos/$GH_REPO/git/ref/tags/engine/$GITHUB_REF_NAME" --silent 2>/dev/null ||
            gh api "repos/$GH_REPO/git/refs" --raw-field ref="refs/tags/engine/$GITHUB_REF_NAME" --raw-field sha="$GITHUB_SHA"
      - name: Publish the files
        run: |
          flags=(--verify-tag --generate-notes)
          if [[ $GITHUB_REF_NAME == *-* ]]; then flags+=(--prerelease); fi
          gh release create "$GITHUB_REF_NAME" "${flags[@]}" stile* checksums.txt
