"""The hooks. Naming each thing as `module:attribute` leaves it unimported until a run uses it."""

from loopharness.evals.extensions.hooks import hookimpl


@hookimpl
def loopharness_checks():
    return {"max-words": "shop_evals.parts:MaxWords"}


@hookimpl
def loopharness_tools():
    return {"lookup_order": "shop_evals.parts:LOOKUP_ORDER"}


@hookimpl
def loopharness_scenario_kinds():
    return {"faq": "shop_evals.parts:Faq"}


@hookimpl
def loopharness_runners():
    return {"order-bot": "shop_evals.order_bot:OrderBot"}


@hookimpl
def loopharness_reporters():
    return {"tap": "shop_evals.parts:TAP"}
