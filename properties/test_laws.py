"""Every law, on the oracle and on scikit-learn, or on what `--subject` names."""

from pathlib import Path

import pytest

from unsupcheck._pytest.items import Item, items


def pytest_generate_tests(metafunc: pytest.Metafunc) -> None:
    option = metafunc.config.option
    settings = {"profile": option.laws_profile, "seed": option.laws_seed, "cases": option.laws_cases}
    laws = [
        pytest.param(item, id=f"{Path(subject).name}-{item.name}")
        for subject in option.subject or ("oracle", "sklearn")
        for item in items(subject, settings)
    ]
    metafunc.parametrize("law", laws)


def test_law(law: Item, request: pytest.FixtureRequest) -> None:
    law.run(request)
