"""The same laws as pytest items, for a team that would rather have them in its test suite."""

import unsupcheck

test_laws = unsupcheck.as_tests(config=True)  # the subject is named in pyproject.toml
