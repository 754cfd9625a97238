"""Checks PUT bodies: always for unknown and missing keys, and against the published schemas when they are at hand."""

import json
from functools import cache

from jsonschema import Draft4Validator

from tests.simulators.azure.errors import invalid_body
from tests.support.outside_data import outside_path

SCHEMAS = "azure/request-schemas-2025-01-01.json"
# By the key that holds the object; * marks a required key.
_KEYS = {
    "jobAgents": "location* properties* sku identity tags",
    "jobAgents.properties": "databaseId*",
    "credentials.properties": "username* password*",
    "targetGroups.properties": "members*",
    "jobs.properties": "description schedule",
    "steps.properties": "stepId targetGroup* credential action* output executionOptions",
    "sku": "name* capacity",
    "identity": "type* userAssignedIdentities",
    "members": "type* membershipType serverName databaseName elasticPoolName shardMapName refreshCredential",
    "schedule": "type enabled startTime endTime interval",
    "action": "value* type source",
    "output": "serverName* databaseName* tableName* schemaName credential type subscriptionId resourceGroupName",
    "executionOptions": "timeoutSeconds retryAttempts initialRetryIntervalSeconds maximumRetryIntervalSeconds "
    "retryIntervalBackoffMultiplier",
}


def check_body(collections, body):
    _check_keys(collections[-1], body)
    if validator := _published("_".join(collections)):
        for error in validator.iter_errors(body):
            raise invalid_body(f"{error.json_path}: {error.message}")


def _check_keys(place, body):
    keys = _KEYS.get(place, "properties*").split()
    unknown = body.keys() - {key.rstrip("*") for key in keys}
    missing = {key[:-1] for key in keys if key.endswith("*")} - body.keys()
    if unknown or missing or None in body.values():
        raise invalid_body(f"{place}: unknown {sorted(unknown)}, missing {sorted(missing)}, or a null")
    for key, value in body.items():
        if (inner := f"{place}.{key}" if key == "properties" else key) in _KEYS:
            for each in value if isinstance(value, list) else [value]:
                _check_keys(inner, each)


@cache
def _published(definition):
    if not (path := outside_path(SCHEMAS)):
        return None
    schemas = json.loads(path.read_text(encoding="utf-8"))
    return Draft4Validator({"definitions": schemas["definitions"], "$ref": f"#/definitions/{definition}"})
