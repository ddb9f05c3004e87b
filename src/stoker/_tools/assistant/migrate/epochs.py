"""The code that cuts batches into epochs just where a PyTorch iterator did: see plugin/_epochs.py."""

import json
import keyword

from stoker._tools.assistant.migrate.operators import all_keywords
from stoker._tools.assistant.migrate.plan import Plan, unused
from stoker._tools.assistant.migrate.syntax import UNKNOWN, Unsafe, indented


class EpochCode:
    """`setup` goes at the end of __init__, and `methods` in the class. `is_endless` says how `read` must loop."""

    def __init__(self, plan: Plan) -> None:
        assert plan.epochs
        self.plan, self.epochs, self.where = plan, plan.epochs, plan.iterators[0]
        self.setup: list[str] = []
        self.methods: list[str] = []
        self.is_endless = False
        self._batch, self._size = plan.own("batch_size"), plan.own("epoch_size")
        self._read = f"{plan.own('read')}()"
        if self.epochs.size is None:
            self._without_size()
        elif plan.sources:
            raise Unsafe(self.where, "an iterator with a size and an external source is not converted. Drop the size.")
        else:
            self._with_size()

    def _without_size(self) -> None:
        for what in {"length", "size"} & self.plan.wants.keys():
            raise Unsafe(self.plan.wants[what], f"an iterator with neither size nor reader_name has no {what}.")
        self.is_endless = True
        self._iterate([], self._read, [], "")

    def _setting(self, name: str, default: object) -> object:
        """An argument of the reader, or UNKNOWN."""
        flow = self.plan.flow
        given = [all_keywords(flow, [each]) for each in self.plan.reader_named(self.epochs.reader_name).constructors]
        values = {value for each in given for value in (flow.values(each[name]) if name in each else [default])}
        return values.pop() if len(values) == 1 else UNKNOWN

    def _with_size(self) -> None:
        plan, epochs, batch, size = self.plan, self.epochs, self._batch, self._size
        policy, is_padded, is_sharded, meta = epochs.policy, epochs.is_padded, False, plan.local("meta")
        count, is_aligned = str(epochs.size), False
        if epochs.reader_name is not None:
            reader = plan.reader_named(epochs.reader_name)
            metadata = f"{reader.variable}.get_metadata()"
            count = f'{metadata}["epoch_size_padded"]'
        if epochs.size == "shard":
            is_padded, is_sharded = self._setting("pad_last_batch", False), self._setting("num_shards", 1) != 1  # type: ignore[assignment]
            if policy == "FILL" and (is_padded is UNKNOWN or (is_sharded and not is_padded)):
                reason = "with FILL, shards that are not padded have epochs of uneven lengths. Set pad_last_batch=True."
                raise Unsafe(self.where, reason)
            is_aligned = reader is plan.readers[0] and (not is_sharded or (is_padded is True and policy != "DROP"))
            count = f'{metadata}["epoch_size"]'
        if is_sharded:
            total, shards = f'{meta}["epoch_size"]', f'{meta}["number_of_shards"]'
            self.setup.append(f"{meta} = {metadata}")
            count = f"{total} // {shards}" if policy == "DROP" else f"({total} + {shards} - 1) // {shards}"
        self.setup.append(f"{size} = {count}" + "  # of a shard" * is_sharded)
        if "size" in plan.wants and epochs.size == "shard" and policy != "DROP" and is_padded is not True:
            raise Unsafe(plan.wants["size"], "without padding, this size is rounded up to whole batches. Use len().")

        whole = f"({size} + {batch} - 1) // {batch}"
        length, steps, before, after, cut = whole, "len(self)", [], [], ""
        if policy == "FILL" and not is_padded:
            is_aligned, ahead = False, plan.own("ahead")
            self.setup.append(f"{ahead} = 0  # samples of this epoch that filled up the last batch of the one before")
            rest = f"max(1, ({size} - {ahead} + {batch} - 1) // {batch})"
            length, steps = (rest, steps) if epochs.size == "shard" else (whole, rest)
            after = [f"{ahead} = ({ahead} - {size}) % {batch}"]
            if "length" in plan.wants and "timely reset" not in plan.wants and epochs.size == "shard":
                raise Unsafe(plan.wants["length"], "until the iterator is reset, this is the last epoch's length.")
        elif policy == "DROP":
            length, steps = f"{size} // {batch}", whole
        elif policy == "PARTIAL":
            cut = plan.local("left")
            before = [f"{cut} = {size}"]
            if is_sharded:
                epoch, shard, n, parts = (
                    plan.own("epoch"),
                    plan.local("shard"),
                    plan.local("total"),
                    plan.local("shards"),
                )
                self.setup.append(f"{epoch} = 0")
                before = [
                    f"{meta} = {metadata}",
                    f"{n}, {parts} = {total}, {shards}",
                    f'{shard} = ({meta}["shard_id"] + (0 if {meta}["stick_to_shard"] else {epoch})) % {parts}',
                    f"{cut} = {n} * ({shard} + 1) // {parts} - {n} * {shard} // {parts}",
                ]
                after = [f"{epoch} += 1"]
        self.methods += ["", "def __len__(self):", f"    return {length}"]
        batches = self._read
        if not is_aligned:
            self.is_endless = True
            self.setup.append(f"{plan.own('batches')} = {self._read}")
            batches = (
                f"{plan.imports.name_for('itertools', plan.definition.header)}.islice({plan.own('batches')}, {steps})"
            )
        self._iterate(before, batches, after, cut)

    def _iterate(self, before: list[str], batches: str, after: list[str], cut: str) -> None:
        keys = self.epochs.keys
        taken = {cut, "self", "step", "len", "max", "enumerate", "itertools", "meta", "shard", "shards", "total"}
        names: list[str] = []
        for key in keys:
            is_name = isinstance(key, str) and key.isascii() and key.isidentifier() and not keyword.iskeyword(key)
            names.append(unused(key if is_name else "output", taken | set(names)))
        spelled = [json.dumps(key) if isinstance(key, str) and key.isascii() else ascii(key) for key in keys]
        items = [f"{key}: {name}.torch(){f'[:{cut}]' * bool(cut)}" for key, name in zip(spelled, names, strict=True)]
        target = ", ".join(names) if len(names) > 1 else f"({names[0]},)"
        body = [f"yield [{{{', '.join(items)}}}]"]
        if len(body[0]) > 100:
            body = ["yield [", "    {", *(f"        {item}," for item in items), "    }", "]"]
        if cut:
            body.append(f"{cut} -= {self._batch}")
        loop = [f"for {target} in {batches}:", *indented(body)]
        if self.epochs.policy == "DROP":
            whole = ["if step < len(self):  # a last batch that the epoch does not fill is dropped", *indented(body)]
            loop = [f"for step, ({target.strip('()')}) in enumerate({batches}):", *indented(whole)]
        self.methods += ["", "def __iter__(self):", *indented([*before, *loop, *after])]
