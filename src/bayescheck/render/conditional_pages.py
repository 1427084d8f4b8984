"""Lay out a derivation, and a test of full conditionals."""

from dataclasses import replace

from bayescheck.analysis.objects.wording import numbers
from bayescheck.render.page import Page, Record
from bayescheck.render.pages import page_of


def derived(record: Record) -> Page:
    facts = [("posterior", text) for text in record["posterior"] or ["none"]]
    for name, one in record["conditionals"].items():
        if one is None:
            facts.append((f"{name} | rest", "none"))
        elif one["distribution"] not in (record["posterior"] or ()):
            facts.append((f"{name} | {', '.join(one['given']) or 'rest'}", one["distribution"]))
    facts += [("shown at", _state(record["state"]))] if record["state"] else []
    page = page_of(record, "Closed forms", facts)
    if record["verdict"] == "agree":
        return replace(page, reason="Each distribution is proportional to the model's density.")
    return replace(page, reason="No closed form was found.")


def checked(record: Record) -> Page:
    sections, details = [], {check["name"]: check["detail"] for check in record["checks"]}
    for name, one in record["conditionals"].items():
        if example := one["counterexample"]:
            facts = [
                ("given", _state(example["given"])),
                ("claimed", example["claimed"]),
                ("right", example["derived"]),
            ]
            shown = [(label, fact) for label, fact in facts if fact]
            sections.append(
                Page(f"A counterexample for {name}", one["verdict"], details[name], facts=shown)
            )
    checks = [check for check in record["checks"] if check["verdict"] != "disagree"]
    right = sum(one["verdict"] == "agree" for one in record["conditionals"].values())
    wrong = [name for name, one in record["conditionals"].items() if one["counterexample"]]
    reason = f"{right} of {len(details)} conditionals hold."
    reason += f" Wrong: {', '.join(wrong)}." if wrong else ""
    return replace(
        page_of(record, "Full conditionals", sections=sections), checks=checks, reason=reason
    )


def _state(values: Record) -> str:
    return ", ".join(f"{name} = {numbers(value)}" for name, value in values.items())
