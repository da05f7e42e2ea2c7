"""What a run has cost, in money."""

import re

from pocket_agent.core import events as ev
from pocket_agent.core.log import Log
from pocket_agent.core.messages import Usage
from pocket_agent.errors import InputError


def total_cost(log: Log) -> float | None:
    """None unless the price of every reply is known: a part must not pass for the whole."""
    whole = (event.reply.usage for event in log.events if isinstance(event, ev.ModelReplied))
    broken = (event.usage for event in log.events if isinstance(event, ev.Noticed))
    if log.usage.cost is None or any(usage and usage.cost is None for usage in (*whole, *broken)):
        return None
    return log.usage.cost


def describe_cost(log: Log) -> str:
    """Empty if no price is known."""
    if log.usage.cost is None:
        return ""
    lead = "at least " if total_cost(log) is None else "about " if log.tokens_estimated else ""
    return lead + dollars(log.usage.cost)


def describe_usage(usage: Usage) -> str:
    cached = f" ({usage.cached:,} cached)" if usage.cached else ""
    cost = "" if usage.cost is None else f" · {dollars(usage.cost)}"
    return f"{'about ' if usage.estimated else ''}{usage.total:,} tokens{cached}{cost}"


def dollars(amount: float) -> str:
    """A step can cost a small part of a cent."""
    places = 2 if amount >= 1 else 4 if amount >= 0.001 else 6
    return re.sub(r"(\.\d\d\d*?)0*$", r"\1", f"${amount:,.{places}f}")


def parse_dollars(what: str, text: str) -> float:
    """As people type it: 0.5, $0.50, 0,50 or 2 USD."""
    found = re.fullmatch(r"(?i)(?:us)?\$?\s*(\d{0,9}(?:[.,]\d+)?(?:e-\d)?)\s*(?:\$|usd)?", text.strip())
    number = found[1] if found else ""
    if re.fullmatch(r"[1-9]\d*,\d{3}", number):
        raise InputError(
            f"{what} is {text!r}, where the comma could mark thousands or decimals. Use a point or none."
        )
    if not re.match(r"[.,]?\d", number) or not (amount := float(number.replace(",", "."))):
        raise InputError(f"{what} is {text!r:.40}. Use an amount of US dollars above 0, such as 0.50.")
    return amount
