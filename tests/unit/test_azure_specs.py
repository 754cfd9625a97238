"""What is refused before Azure is asked, and where the client may connect. Nothing here signs in."""

from unittest import mock

import pytest

from pulumi_dbjobs.azure.connection import credential_for, open_sdk
from pulumi_dbjobs.azure.server import Server
from pulumi_dbjobs.core.validation import Invalid, validate
from tests.support.azure_backend import AGENT

JOB = {"sql": "SELECT 1", "targets": {"name": "shops"}}
NEW_AGENT = {"database": "jobs", "location": "westeurope"}


@pytest.fixture
def shop(shop):
    return shop.configure(servers={"main": {"platform": "azure", "agent": AGENT}})


def step(**keys):
    return {"jobs": {"a": {"targets": JOB["targets"], "steps": [{"sql": "SELECT 1", **keys}]}}}


def group(**keys):
    return {"targetGroups": {"g": keys}}


@pytest.mark.parametrize("name", ["..", ".", "", " ", "a/b"])
def test_names_that_urls_would_misread_are_refused(shop, name):
    for content in (
        {"jobs": {"a": JOB | {"name": name}}},
        {"jobs": {"a": JOB | {"targets": {"name": name}}}},
        step(name=name),
        group(name=name, include=[]),
        {"credentials": {"c": {"name": name, "username": "u", "password": "p"}}},
    ):
        (problem,) = shop.problems({"jobs": {}} | content)
        assert any(reason in problem for reason in ("another object", "cannot be empty", "cannot hold '/'")), problem


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ({"jobs": {"a": {"sql": "SELECT 1"}}}, "give it `targets`"),
        ({"jobs": {"a": JOB | {"targets": "shop"}}}, "not declared under `targetGroups`"),
        ({"jobs": {"a": JOB | {"targets": {"include": []}}}}, "declare it on its own"),
        ({"jobs": {"100%": JOB}}, "cannot hold '%'"),
        ({"jobs": {"a": JOB | {"description": "x" * 500}}}, "Azure has room for"),
        ({"jobs": {"a": JOB | {"schedule": [{"every": "hour"}, {"every": "minute"}]}}}, "has one schedule"),
        ({"jobs": {"a": JOB | {"schedule": {"every": "hour", "between": "08:00-18:00"}}}}, "no daily window"),
        (step(name="x" * 121), "room for 120"),
        (step(timeout=0), "cannot be 0"),
        (step(timeout="25 days"), "24 days or less"),
        (step(retryDelay="1 hour", maxRetryDelay="1 minute"), "shorter than `retryDelay`"),
        (group(include={"server": "s"}, exclude={"server": "S"}), "twice"),
        (group(include={"server": "s", "pool": "p", "database": "d"}), "give `pool`, or else `database`"),
        (group(include={"server": "s", "shardMap": "m"}), "needs the `database`"),
        (group(include={"server": "s", "database": "d", "credential": {"name": "c"}}), "goes on the job"),
        ({"agents": {"a": NEW_AGENT | {"name": "other"}}}, "calls it 'jobs'"),
        ({"agents": {"a": NEW_AGENT | {"identity": "runner"}}}, "should be a resource id"),
        ({"agents": {"a": NEW_AGENT | {"tags": {"DbJobs": "x"}}}}, "ownership mark"),
        ({"agents": {"a": NEW_AGENT, "b": NEW_AGENT}}, "is also called 'jobs'"),
    ],
)
def test_refusals(shop, content, message):
    (problem,) = shop.problems({"jobs": {}} | content)
    assert message in problem


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"agent": "jobs"}, "should be the agent's resource id"),
        ({"agent": AGENT.replace("/jobAgents/jobs", "/jobAgents/..")}, "should be the agent's resource id"),
        ({"timezone": "Europe/Berlin"}, "clock is UTC"),
        ({"clientId": "x"}, "needs `signIn: managedIdentity`"),
        ({"simulatorPort": 1, "signIn": "cli"}, "bypasses Azure"),
        ({"simulatorPort": "example.com:80"}, "whole number"),
    ],
)
def test_wrong_server_settings(settings, message):
    with pytest.raises(Invalid, match=message):
        validate(Server, {"agent": AGENT} | settings)


@pytest.mark.parametrize(
    ("settings", "credential", "url"),
    [
        ({}, "DefaultAzureCredential", "https://management.azure.com"),
        ({"signIn": "cli"}, "AzureCliCredential", "https://management.azure.com"),
        ({"signIn": "managedIdentity"}, "ManagedIdentityCredential", "https://management.azure.com"),
        ({"signIn": "environment", "cloud": "china"}, "EnvironmentCredential", "https://management.chinacloudapi.cn"),
    ],
)
def test_azure_itself_is_reached_over_tls_with_the_chosen_credential(settings, credential, url):
    with mock.patch("azure.identity", create=True) as identity:
        server = validate(Server, {"agent": AGENT} | settings)
        sdk, _ = open_sdk(server, credential_for(server), None, None)
    assert sdk._config.credential is getattr(identity, credential).return_value
    assert sdk._config.base_url.rstrip("/") == url
    assert type(sdk._config.authentication_policy).__name__ == "ARMChallengeAuthenticationPolicy"
