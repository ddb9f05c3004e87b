"""The loops that drive a step, as templates. STEP stands for the step, and TARGET_n for what reader n gives."""

from stoker._tools.assistant.migrate.kinds import BATCH
from stoker._tools.assistant.migrate.plan import Plan, Source
from stoker._tools.assistant.migrate.syntax import indented


def reading(plan: Plan, is_endless: bool) -> list[str]:
    """A reader's epochs follow one another with no gap, so the endless loop gives just what `run` did."""
    size = plan.local("count") if plan.has_short_batches else plan.own("batch_size")
    reads = [f"TARGET_{n} = {reader.variable}(batch_size={size})" for n, reader in enumerate(plan.readers)]
    if plan.sources:
        is_counted = plan.has_short_batches and (reads or "batch_size" in plan.wants)
        first = next((each for each in plan.sources if each.is_batched), plan.sources[0])
        return _from_sources(plan, [f"{size} = len({first.items[0]})"] * bool(is_counted) + [*reads, "STEP"])
    if not plan.readers:
        return ["while True:", "    STEP"]
    lead = plan.readers[0]
    target = "(TARGET_0,)" if lead.kind == BATCH else "TARGET_0"  # `next_epoch` puts even a lone output in a tuple
    epoch = [f"for {target} in {lead.variable}.next_epoch(batch_size={size}):", *indented([*reads[1:], "STEP"])]
    return ["while True:", *indented(epoch)] if is_endless else epoch


def _items(source: Source) -> str:
    return f"({source.items[0]},)" if source.is_tuple and len(source.items) == 1 else ", ".join(source.items)


def _listed(name: str, item: str, clause: str) -> list[str]:
    line = f"{name} = [{item} {clause}]"
    return [line] if len(line) <= 100 else [f"{name} = [", *indented([item, clause]), "]"]


def _from_sources(plan: Plan, body: list[str]) -> list[str]:
    first = plan.sources[0]
    fresh = first.variable + "()" * (first.kind == "generator function")
    if first.is_looped:
        loop = [f"for {_items(first)} in {fresh}:", *indented(body)]
        return ["while True:", *indented(loop)] if first.cycle == "quiet" else loop
    start, fetches, unpacking = [], [], []
    iteration, index, size = plan.local("iteration"), plan.local("i"), plan.own("batch_size")
    epoch = plan.own("epoch") if plan.counts_epochs else "0"
    for source in plan.sources:
        fetch = f"{source.variable}()" if source.kind == "function" else f"next({source.variable})"
        if source.cycle == "raise":
            start, fetch = [f"{plan.local('items')} = iter({fresh})"], f"next({plan.local('items')})"
        elif source.kind == "indexed":
            place = iteration
            if source.wants_info or not source.is_batched:
                types = plan.imports.name_for("types", plan.definition.header)
                sample = f"SampleInfo({iteration} * {size} + {index}, {index}, {iteration}, {epoch})"
                place = f"{types}.{f'BatchInfo({iteration}, {epoch})' if source.is_batched else sample}"
            fetch = f"{source.variable}({place})"
        counter = index if source.kind == "indexed" else "_"
        if source.is_batched:
            fetches.append(f"{_items(source)} = {fetch}")
        elif source.is_tuple:
            fetches += _listed(plan.local("samples", source.call), fetch, f"for {counter} in range({size})")
            unpacking.append(f"{_items(source)} = zip(*{plan.local('samples', source.call)})")
        else:
            fetches += _listed(source.items[0], fetch, f"for {counter} in range({size})")
    head = "while True:"
    if any(source.kind == "indexed" for source in plan.sources):
        head = f"for {iteration} in {plan.imports.name_for('itertools', plan.definition.header)}.count():"
    ending = [f"{epoch} += 1"] * plan.counts_epochs
    attempt = ["try:", *indented(fetches), "except StopIteration:", *indented([*ending, "return"])]
    return [*start, head, *indented([*attempt, *unpacking, *body])]
