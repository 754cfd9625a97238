"""A stack whose environment nearly matches a name in the job files would lose those jobs."""

import pytest

from tests.support.commands import dbjobs


def declare(shop, own, named, system="billing", **keys):
    shop.files.configure("dev", environment=own)
    shop.files.configure("prod", systemName=system, environment=named)
    shop.files.write(
        "stacks/orders/jobs.yaml",
        {"jobs": {"load": {"sql": "SELECT 1", "database": "Orders", **(keys or {"onlyIn": [named]})}}},
    )
    return shop


def pairs(text):
    return [order for pair in text.split() for order in (pair.split("/"), pair.split("/")[::-1])]


SLIPS = "Prod/prod PROD/prod QA/qa pre-prod/preprod dev_1/dev1 prdo/prod prd/prod porduction/production pr0d/prod "
SLIPS += "prood/prod dve/dev stagng/staging prdo-eu/prod-eu tset2/test2"
AT_AN_END = "prof/prod pro/prod rod/prod production/prod testing/test deva/devb pprod/prod"
HONEST = "prod/preprod prod/nonprod dev1/dev2 test/test2 dev1/dev11 prod-eu/prod-us prod-us/prod-uk prod/prod-dr "
HONEST += "prod-a/prod-b uat/oat sit/sat qa/qb dev/prod prd/pre 2026/2027"


@pytest.mark.parametrize(("own", "named"), pairs(f"{SLIPS} {AT_AN_END}"))
def test_a_near_miss_of_another_systems_environment_is_refused(shop, own, named):
    (problem,) = declare(shop, own, named).problems()
    assert (
        f"onlyIn[1]: '{named}' misses this stack, whose environment is '{own}' at stacks/Pulumi.dev.yaml:3" in problem
    )


@pytest.mark.parametrize(("own", "named"), pairs(SLIPS))
def test_a_slip_is_refused_within_one_system_too(shop, own, named):
    assert "misses this stack" in declare(shop, own, named, "orders").problems()[0]


@pytest.mark.parametrize(
    ("own", "named", "system"),
    [*((*pair, "billing") for pair in pairs(HONEST)), *((*pair, "orders") for pair in pairs(AT_AN_END))],
)
def test_honest_pairs_pass(shop, own, named, system):
    assert declare(shop, own, named, system).plan().jobs == []


def test_validate_refuses_an_override_that_misses(shop):
    declare(shop, "Prod", "prod", environments={"prod": {"enabled": False}})
    assert "environments.prod: 'prod' misses this stack" in dbjobs("validate", "-s", "dev", status=2)


def test_an_entry_that_names_both_means_two_environments(shop):
    assert len(declare(shop, "prd", "prod", onlyIn=["prod", "prd"]).plan().jobs) == 1
    assert declare(shop, "prd", "prod", onlyIn=["prod"], environments={"prd": {}}).plan().jobs == []
