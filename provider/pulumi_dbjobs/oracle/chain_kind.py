"""A chain's place in the life cycle."""

import re
from datetime import timedelta
from itertools import count

from ..core.compare import pair_up
from ..core.errors import DbJobsError, Refused, TryAgain
from ..core.mark import Mark, identity_of
from ..core.platform import Expected, Fields, Found, Tracked
from ..core.validation import Refusals
from .attributes import (
    changed_attributes,
    check_duration,
    columns_of,
    flag,
    joined_name,
    plain,
    read_attributes,
    reference,
)
from .block import NULL, Block
from .catalog import Objects, Record, View
from .chain_rules import check_known, check_rules, meaning, rules_for, step_name, without_quotes
from .client import Client, Row
from .definitions import ChainDefinition, ChainStepDefinition
from .kind import SchedulerKind, Use
from .names import check_size, owner_of, qualified, quoted, stored
from .program_kind import RUN_BY_STEPS
from .references import full_name
from .server import Server
from .specs import Chain, ChainRule, ChainStep, ChainStepSettings

_STEP_ATTRIBUTES = (
    *map(flag, ChainStepSettings.model_fields),
    reference("credential", "credential_name", "credential_owner", "credential_name"),
    plain("destination", "destination"),
)
_STEPS = View(
    "all_scheduler_chain_steps",
    "chain_name",
    ("step_name", "program_owner", "program_name", *columns_of(_STEP_ATTRIBUTES)),
)
_RULES = View("all_scheduler_chain_rules", "chain_name", ("rule_owner", "rule_name", "condition", "action", "comments"))
_RULE_USERS = View(_RULES.name, "rule_name", ("chain_name",), owner="rule_owner")
_STARTED = "TO_CHAR(SYS_EXTRACT_UTC(start_date), 'YYYY-MM-DD HH24:MI:SS') AS started"
_RUNNING = View("all_scheduler_running_chains", "chain_name", ("job_name", _STARTED), owner="chain_owner")
# Oracle's names, and those that a stack gave.
_GENERATED_RULE = re.compile(r"SCHED_RULE\$\d+|DBJOBS_[0-9A-F]{8}_\d+")


class ChainKind(SchedulerKind[ChainDefinition]):
    definition = ChainDefinition
    view = View("all_scheduler_chains", "chain_name", ("enabled",))
    parts = (_STEPS, _RULES)
    attributes = (plain("evaluation_interval"),)
    uses = (Use("all_scheduler_jobs", "job_name", "job_type = 'CHAIN' AND job_action = {full}"), RUN_BY_STEPS)
    drop = ("DROP_CHAIN", "chain_name")

    def define_fields(self, spec: Chain, server: Server, refusals: Refusals) -> Fields:
        check_duration(spec.evaluation_interval, "evaluationInterval", most=timedelta(days=1))
        names, steps, rules = [step.name.upper() for step in spec.steps], [], spec.rules
        waits = {step.name.upper(): sorted({name.upper() for name in step.after}) for step in spec.steps}
        for index, step in enumerate(spec.steps):
            with refusals.at("steps", index):
                if names[index] in names[:index]:
                    raise Refused(f"two steps are called '{step.name}'; rename one", "name")
                if step.after and spec.rules:
                    raise Refused("a chain has `rules`, or else `after`; write this as a rule", "after")
                check_known(waits[names[index]], names, "after")
                if spec.enabled and not step.skip:
                    _check_runnable(step)
                steps.append(_define_step(step, server.schema_name))
        with refusals.at("rules" if rules else "steps"):
            if rules:
                check_rules(rules, names)
                rules = _with_stored_names(rules)
            else:
                rules = rules_for(dict(sorted(waits.items())))
        return {"steps": sorted(steps, key=lambda step: step.name), "rules": rules}

    def observe_fields(self, record: Record, expected: ChainDefinition) -> Fields:
        partners, others = _match_rules(expected.rules, record)
        rules = [rule for rule, partner in zip(expected.rules, partners, strict=True) if partner]
        steps = [_observe_step(row, record.owner) for row in record.parts[_STEPS]]
        return {"steps": sorted(steps, key=lambda step: step.name), "rules": [*rules, *map(_rule, others)]}

    def create(self, block: Block, name: str, want: ChainDefinition, comments: str) -> ChainDefinition:
        block.call("CREATE_CHAIN", chain_name=name, comments=comments)
        return ChainDefinition(name=want.name, enabled=False)

    def change(
        self, block: Block, name: str, have: ChainDefinition, want: ChainDefinition, record: Record | None
    ) -> None:
        """Nothing is dropped until all that replaces it is there."""
        partners, others = _match_rules(want.rules, record)
        obsolete = [quoted(row["rule_owner"], row["rule_name"]) for row in others]
        old_steps = {step.name: step for step in have.steps}
        for step in want.steps:
            _write_step(block, name, old_steps.pop(step.name, None), step)
        # Rule names are schema-wide, and reusing one rewrites that rule, whichever chain has it.
        taken = {row["rule_name"] for row in partners if row} | {rule.name for rule in want.rules}
        free = (each for number in count(1) if (each := f"DBJOBS_{identity_of(name).upper()}_{number}") not in taken)
        for rule, partner in zip(want.rules, partners, strict=True):
            if partner is None:
                rule_name = quoted(owner_of(name), rule.name or next(free))
                obsolete = [each for each in obsolete if each != rule_name]
                block.call(
                    "DEFINE_CHAIN_RULE",
                    chain_name=name,
                    condition=rule.condition,
                    action=without_quotes(rule.action),
                    rule_name=rule_name,
                    comments=rule.description,
                )
        for rule_name in obsolete:
            block.call("DROP_CHAIN_RULE", chain_name=name, rule_name=rule_name)
        for gone in old_steps:
            block.call("DROP_CHAIN_STEP", chain_name=name, step_name=f'"{gone}"')
        super().change(block, name, have, want, record)

    def write(
        self,
        client: Client,
        catalog: Objects,
        existing: Found[Record] | None,
        desired: Expected[ChainDefinition],
        mark: Mark | None,
    ) -> Tracked:
        want = desired.definition
        names = [rule.name for rule in want.rules if rule.name]
        for row in _RULE_USERS.rows(client, self.owner(client.server), names) if names else ():
            if row["chain_name"] != want.name:
                raise DbJobsError(
                    f"the chain {row['chain_name']} has a rule called {row['rule_name']}, and Oracle would rewrite it. "
                    "Give this rule another `name`."
                )
        if existing and self.pauses_for(self.observe(existing, desired), want):
            _check_idle(client, existing)
        return super().write(client, catalog, existing, desired, mark)

    def pauses_for(self, have: ChainDefinition, want: ChainDefinition) -> bool:
        return (have.steps, have.rules) != (want.steps, want.rules)


def _check_idle(client: Client, chain: Found[Record]) -> None:
    """A run follows the rules as they are now, so a change could stall it or start a step again."""
    if rows := _RUNNING.rows(client, chain.native.owner, [chain.name]):
        since = min(filter(None, (row["started"] for row in rows)), default=None)
        raise TryAgain(
            f"the job {rows[0]['job_name']} is running it{f', since {since} UTC' if since else ''}. "
            "Run `pulumi up` again when that run has ended."
        )


def _check_runnable(step: ChainStep) -> None:
    for key, used in {"program": step.program, "chain": step.chain}.items():
        if used and used.declared and not used.declared.enabled:
            raise Refused("is disabled, so every run would fail; give the step `skip: true`", key)
    program = step.program.declared if step.program else None
    if program and any(each.default is None and not each.metadata for each in program.arguments):
        raise Refused("a step passes no values, so every run would fail; give each argument a `default`", "program")


def _define_step(step: ChainStep, schema: str) -> ChainStepDefinition:
    if bool(step.program) == bool(step.chain):
        raise Refused("give `program` or `chain`, and only one")
    return ChainStepDefinition(
        name=step_name(step.name),
        runs=full_name(step.program or step.chain, schema),
        credential=full_name(step.credential, schema),
        destination=full_name(step.destination, schema),
        **step.model_dump(include=set(ChainStepSettings.model_fields)),
    )


def _observe_step(row: Row, owner: str) -> ChainStepDefinition:
    fields = read_attributes(_STEP_ATTRIBUTES, row)
    if row["destination"]:
        fields["destination"] = qualified(row["destination"], owner)
    return ChainStepDefinition(
        name=row["step_name"], runs=joined_name(row["program_owner"], row["program_name"]), **fields
    )


def _write_step(block: Block, chain: str, old: ChainStepDefinition | None, step: ChainStepDefinition) -> None:
    """Defining a step again resets its settings, which is also how a credential or destination is taken off."""
    place = {"chain_name": chain, "step_name": f'"{step.name}"'}
    if not old or old.runs != step.runs or None in dict(changed_attributes(_STEP_ATTRIBUTES, old, step)).values():
        block.call("DEFINE_CHAIN_STEP", **place, program_name=step.runs or NULL)
        old = ChainStepDefinition(name=step.name)
    for attribute, value in changed_attributes(_STEP_ATTRIBUTES, old, step):
        argument = {"value" if isinstance(value, bool) else "char_value": value}
        block.call("ALTER_CHAIN", **place, attribute=attribute.replace("destination", "destination_name"), **argument)


def _rule(row: Row) -> ChainRule:
    name = None if _GENERATED_RULE.fullmatch(row["rule_name"]) else row["rule_name"]
    return ChainRule(
        condition=row["condition"] or "", action=row["action"] or "", name=name, description=row["comments"]
    )


def _with_stored_names(rules: list[ChainRule]) -> list[ChainRule]:
    names = [rule.name and stored(rule.name, index, "name") for index, rule in enumerate(rules)]
    for index, (rule, name) in enumerate(zip(rules, names, strict=True)):
        check_size(rule.description or "", index, "description")
        if name and name in names[:index]:
            raise Refused(f"two rules are called '{rule.name}'; rename one", index, "name")
    return [rule.model_copy(update={"name": name}) for rule, name in zip(rules, names, strict=True)]


def _match_rules(rules: list[ChainRule], record: Record | None) -> tuple[list[Row | None], list[Row]]:
    names = {rule.name for rule in rules}

    def fits(rule: ChainRule, row: Row) -> bool:
        named = row["rule_name"] == rule.name if rule.name else row["rule_name"] not in names
        return named and rule.description in (None, row["comments"]) and meaning(rule) == meaning(_rule(row))

    return pair_up(rules, record.parts[_RULES] if record else [], fits)
