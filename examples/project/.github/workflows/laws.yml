name: laws
on: [push, pull_request]
permissions:
  contents: read

jobs:
  laws:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.12"
      # unsupcheck is on no index. Build its wheel once from a clone, and commit it:
      #   pip wheel --no-deps --wheel-dir vendor ../unsupcheck
      - run: pip install vendor/unsupcheck-*.whl
      - run: unsupcheck check -j auto
      # The counterexamples: unpack them into .unsupcheck/ and run the replay command from the log.
      - uses: actions/upload-artifact@v4
        if: failure()
        with:
          name: unsupcheck
          path: .unsupcheck/*.*
          include-hidden-files: true
