"""Writing a pipeline's definition anew: as a generator of batches, or as a class if it must do more than give them."""

import functools
from typing import Any

import libcst as cst

from stoker._tools.assistant.migrate import loops
from stoker._tools.assistant.migrate.definitions import KEPT, OPTIONS
from stoker._tools.assistant.migrate.epochs import EpochCode
from stoker._tools.assistant.migrate.kinds import BATCH, Kind, Many, item_of
from stoker._tools.assistant.migrate.plan import Plan, unused
from stoker._tools.assistant.migrate.syntax import (
    Unsafe,
    expression,
    find,
    indented,
    is_docstring,
    is_own_attribute,
    keywords,
    method,
    only,
    parameters,
    spaced,
    statements,
    text,
    with_arguments,
    with_parameters,
)

_NO_DEVICE = (None, -1, 0, -99999)


class Renderer:
    """Raises Unsafe when it is made, if at all. The statements are written later, when the edits are applied."""

    def __init__(self, plan: Plan, results: list[tuple[Any, Kind]], taken: set[str]) -> None:
        self.plan, self.flow, self.definition, self.edits = plan, plan.flow, plan.definition, plan.edits
        self.options = [name for name in KEPT if self._is_needed(name)]
        self.epochs = EpochCode(plan) if plan.epochs else None
        self.loop = loops.reading(plan, self.epochs is None or self.epochs.is_endless)
        self.name = self._new_name(taken)
        taken.add(self.name)
        for node, kind in results:
            self._convert_result(node, kind)
        self._convert_options()

    def _is_needed(self, name: str) -> bool:
        plan, given = self.plan, self.definition.given.get(name, [])
        if name == "device_id":
            is_cpu_only = all((self.flow.names.resolve(each) or "").endswith("CPU_ONLY_DEVICE_ID") for each in given)
            is_default = is_cpu_only or all(self.flow.is_always(each, *_NO_DEVICE) for each in given)
            return plan.uses_gpu and not is_default
        if name == "seed" and "rng" not in plan.wants:
            return False
        return not all(self.flow.is_always(each, None, -1) for each in given)

    def _new_name(self, taken: set[str]) -> str:
        name = self.definition.name
        if self.definition.is_block:
            return unused("Batches" if self.plan.is_object else "batches", taken)
        if self.definition.is_class or not self.plan.is_object:
            return name
        if self.flow.owner(self.definition.node):
            raise Unsafe(self.definition.node.name, "as a method, it can only be run. Make it a function.")
        words = "".join(word[:1].upper() + word[1:] for word in name.split("_"))
        return name if words == name else unused("_" * name.startswith("_") + words, taken)

    def _convert_result(self, node: Any, kind: Kind) -> None:
        """`run` gives a tuple of batches, whatever the graph returned."""
        is_sequence = isinstance(kind, tuple) or (isinstance(kind, Many) and not kind.is_dict)
        if not (kind == BATCH or (is_sequence and item_of(kind) == BATCH)):
            raise Unsafe(node, "not all of these outputs are certain to be batches. Make a constant with fn.full.")
        line = self.flow.parents[node if isinstance(node, cst.Return) else self.flow.parents[node]]
        if not only(line) or self.flow.enclosing(node, cst.For) in find(self.definition.node, cst.For):
            raise Unsafe(node, "return the outputs on a line of their own, outside any loop.")
        is_last, is_placed = self._is_last(line), "device_id" in self.options
        if is_placed and not is_last:
            raise Unsafe(node, "with a device_id, the outputs must be returned at the end of the graph.")

        def change(new: Any) -> list[Any]:
            value = only(new).value
            if not isinstance(node, cst.Return):
                items = [(cst.StarredElement if each.star else cst.Element)(each.value) for each in value.args]
                value = cst.Tuple(items)
            elif kind == BATCH:
                value = cst.Tuple([cst.Element(value)])
            elif not isinstance(value, cst.Tuple | cst.List):
                value = value if isinstance(value, cst.Name) else expression("tuple(ALL)", ALL=value)
            elif isinstance(value, cst.List) and "\n" not in text(value):
                value = cst.Tuple(value.elements)
            if isinstance(value, cst.Tuple | cst.List):
                value = value.with_changes(elements=self._apart(value.elements))
            if isinstance(value, cst.Tuple) and len(value.elements) > 1 and "\n" not in text(value):
                value = value.with_changes(lpar=[], rpar=[])
            template = f"{self.plan.local('outputs')} = ALL" if is_placed else "yield ALL"
            made, *rest = statements([template, *["continue"] * (not is_last)], ALL=value)
            return [new.with_changes(body=made.body), *rest]

        self.edits.set(line, "result", change)

    def _apart(self, outputs: Any) -> list[Any]:
        """A node that is returned twice gives two outputs, and changing one in place does not change the other."""
        names = [text(each.value) if isinstance(each.value, cst.Name) else None for each in outputs]
        return [
            each.with_changes(value=expression(f"{self.plan.ndd}.copy({name})"))
            if name and name in names[:place] and isinstance(each, cst.Element)
            else each
            for place, (each, name) in enumerate(zip(outputs, names, strict=True))
        ]

    def _is_last(self, line: Any) -> bool:
        while line not in self.definition.body:
            block: Any = self.flow.parents[line]
            if isinstance(block, cst.IndentedBlock) and block.body[-1] is not line:
                return False
            line = block
        return line is self.definition.body[-1]

    def _convert_options(self) -> None:
        plan, definition = self.plan, self.definition
        if definition.is_class:
            self._convert_own_reads()
            return
        for name in self.options if not definition.is_block else ():
            has_default = name in definition.settings or name != "batch_size"
            for call in definition.creations:
                if not has_default and name not in keywords(call):
                    raise Unsafe(call, "it is given no batch_size.")
        own = set() if definition.is_block else {each.name.value for each in parameters(definition.node)}
        dropped = [name for name in OPTIONS if name not in own and name not in self.options]

        def change(new: cst.Call) -> cst.Call:
            new = with_arguments(new, dropped)
            renamed = [
                each.with_changes(keyword=cst.Name(plan.option(each.keyword.value)))
                if each.keyword and each.keyword.value in self.options
                else each
                for each in new.args
            ]
            return new.with_changes(args=renamed, func=cst.Name(self.name) if plan.is_object else new.func)

        for call in definition.creations if not definition.is_block else ():
            self.edits.set(call, "creation", change)
        if plan.is_object:
            for line in plan.step:
                for use in filter(self._is_kept, find(line, cst.Name)):
                    self.edits.moved[use] = functools.partial(cst.Attribute, cst.Name("self"), cst.Name(use.value))
            if any(name.value == "self" for line in definition.body for name in find(line, cst.Name)):
                raise Unsafe(definition.header, "it would become a class, and it uses the `self` of another.")

    def _is_kept(self, name: cst.Name) -> bool:
        """Whether the step reads here a variable that __init__ sets."""
        if not self.flow.is_read(name) or name.value not in self.plan.kept:
            return False
        hoisted = [node for pairs in self.plan.hoisted.values() for node, _ in pairs]
        is_own = any(self.flow.is_inside(each, line) for each in self.flow.binders(name) for line in self.plan.step)
        return not is_own and not any(self.flow.is_inside(name, node) for node in hoisted)

    def _convert_own_reads(self) -> None:
        for node in filter(is_own_attribute, find(self.definition.node, cst.Attribute)):
            if node.attr.value == "max_batch_size":
                self.edits.template(node, "self.batch_size")
            elif node.attr.value == "device_id" and not self.flow.is_target(node):
                self.plan.wants.setdefault("device_id", node)

    def _start(self) -> tuple[list[str], dict[str, Any]]:
        """What the options turn into."""
        plan, settings = self.plan, self.definition.settings
        is_class = self.definition.is_class
        parts = {name.upper(): self.edits.rewritten(value) for name, value in settings.items()}
        value = {name: name.upper() if is_class else plan.option(name) for name in KEPT}
        lines = []
        if "num_threads" in self.options:
            lines.append(f"{plan.ndd}.set_num_threads({self._or_none(value['num_threads'], 'num_threads')})")
        if plan.is_object:
            lines.append(f"{plan.own('batch_size')} = {value['batch_size']}")
        if plan.is_object and ("device_id" in self.options or "device_id" in plan.wants):
            lines.append(
                f"{plan.own('device_id')} = {value['device_id'] if self.definition.given['device_id'] else None}"
            )
        if "rng" in plan.wants:
            seed = self._or_none(value["seed"], "seed") if "seed" in self.options else ""
            lines.append(f"{plan.own('rng')} = {plan.ndd}.random.RNG({seed})")
        if "checkpoint" in self.options and is_class:
            lines.append(f"{plan.local('saved')} = CHECKPOINT")
        return lines, parts

    def _or_none(self, code: str, name: str) -> str:
        may_be_unset = any(-1 in self.flow.values(each) for each in self.definition.given[name])
        return f"None if {code} == -1 else {code}" if may_be_unset else code

    def _members(self) -> tuple[list[str], list[str]]:
        """The end of __init__, and the methods that follow `read`."""
        plan, wants = self.plan, self.plan.wants
        ending, methods, batches = [], [], plan.own("batches")
        if plan.counts_epochs:
            ending.append(f"{plan.own('epoch')} = 0")
        if self.epochs:
            ending, methods = ending + self.epochs.setup, list(self.epochs.methods)
        else:
            methods += ["", "def __next__(self):", f"    return next({batches})"]
        if "checkpoint" in wants:
            state, saved = (
                plan.own("state"),
                plan.local("saved") if self.definition.is_class else plan.option("checkpoint"),
            )
            ending.append(f"{state} = {plan.ndd}.checkpoint.Checkpoint()")
            for name in [
                *(each.variable for each in plan.readers),
                *[plan.own("rng")] * ("rng" in wants),
                *plan.generators,
            ]:
                ending.append(f'{state}.register({name}, "{name.removeprefix("self.")}")')
            if "checkpoint" in self.options:
                ending += [f"if {saved} is not None:", f"    {state}.deserialize({saved})", f"    {state}.restore()"]
            to_file = ["if filename is not None:", f"    {state}.save(filename)"] * ("checkpoint file" in wants)
            body = [f"{state}.collect()", *to_file, f"return {state}.serialize().encode()"]
            methods += ["", f"def checkpoint(self{', filename=None' * bool(to_file)}):", *indented(body)]
        if not self.epochs:
            ending.append(f"{batches} = {plan.own('read')}()")
        if "reset" in wants:
            methods += ["", "def reset(self):", f"    {batches} = {plan.own('read')}()"]
        if "close" in wants:
            methods += ["", "def close(self):", f"    {batches}.close()" if batches in "".join(ending) else "    pass"]
        return ending, methods

    def _pieces(self) -> tuple[list[Any], list[Any], list[Any]]:
        """The docstring, what runs once, and the loop."""
        plan, body = self.plan, self.definition.body
        docstring = body[:1] if is_docstring(body[0]) else []
        once: list[Any] = []
        for line in body[len(docstring) :]:
            once += [new for _, make in plan.hoisted.get(line, ()) for new in make()]
            once += [] if line in plan.step else self.edits.rewritten_lines([line])
        step = self.edits.rewritten_lines(line for line in plan.step if line not in plan.vacated)
        step[0] = spaced(step[0], 0)
        if "device_id" in self.options:
            placed = [f"with {plan.ndd}.EvalContext(device_id={plan.own('device_id')}):", "    STEP"]
            step = statements([*placed, f"yield {plan.local('outputs')}"], STEP=step)
        targets = {f"TARGET_{n}": reader.target for n, reader in enumerate(plan.readers)}
        return docstring, once, statements(self.loop, STEP=step, **targets)

    def written(self) -> list[Any]:
        return self._class() if self.definition.is_class else self._from_function()

    def _from_function(self) -> list[Any]:
        plan, definition, node = self.plan, self.definition, self.definition.node
        docstring, once, loop = self._pieces()
        lines, settings = self._start()
        start = statements(lines)
        if start and once:
            once[0] = spaced(once[0], 0)
        given = cst.Parameters() if definition.is_block else self.edits.rewritten(node.params)
        own = {each.name.value for each in parameters(node)} if not definition.is_block else set()
        added = {}
        for name in self.options:
            default = settings.get(name.upper(), None if name == "batch_size" else cst.Name("None"))
            if name not in own:
                added[plan.option(name)] = None if definition.is_block else default
        given = with_parameters(given, added)
        if definition.is_block:
            given = cst.Parameters(params=given.kwonly_params)
        if plan.is_object:
            ending, methods = self._members()
            reads = [name.value for line in plan.step for name in find(line, cst.Name) if self._is_kept(name)]
            kept = [f"self.{name} = {name}" for name in plan.kept if name in reads]
            members = [
                "def __init__(self):",
                *indented(["START", *(each for each in kept if each not in lines), *ending]),
            ]
            members += ["", f"def {plan.attribute('read')}(self):", "    LOOP", *methods]
            parts = {"START": start + once, "LOOP": loop, "DOC": docstring}
            (new,) = statements([f"class {self.name}:", *indented(["DOC", *members])], **parts)
            initializer: Any = method(new, "__init__")
            first = "posonly_params" if given.posonly_params else "params"
            given = given.with_changes(**{first: [cst.Param(cst.Name("self")), *getattr(given, first)]})
            new = new.deep_replace(initializer, spaced(initializer.with_changes(params=given), len(docstring)))
        elif definition.is_block:
            (new,) = statements([f"def {self.name}():", "    ALL"], ALL=docstring + start + once + loop)
            new = new.with_changes(params=given)
        else:
            body = node.body.with_changes(body=docstring + start + once + loop)
            new = node.with_changes(params=given, body=body, decorators=[], returns=None, lines_after_decorators=[])
        if not definition.is_block:
            return [new.with_changes(leading_lines=node.leading_lines)]
        values = {plan.option(name): settings[name.upper()] for name in self.options}
        call = with_arguments(expression(f"{self.name}()"), (), **values)
        (creation,) = statements(f"{definition.name} = CALL", CALL=call)
        gap = 2 if isinstance(self.flow.parents[node], cst.Module) else 1
        return [spaced(new.with_changes(leading_lines=node.leading_lines), gap), spaced(creation, gap)]

    def _class(self) -> list[Any]:
        definition, node = self.definition, self.definition.node
        docstring, once, loop = self._pieces()
        lines, settings = self._start()
        ending, methods = self._members()
        graph: Any = method(node, "define_graph")
        initializer: Any = method(node, "__init__")
        members = []
        for member in node.body.body:
            if member is graph:
                body = member.body.with_changes(body=docstring + loop)
                members.append(member.with_changes(name=cst.Name(self.plan.attribute("read")), body=body, returns=None))
                members += statements(methods)
            elif member is initializer:
                own = []
                for line in member.body.body:
                    if self.flow.is_inside(definition.header, line):
                        first, *rest = statements(lines, **settings)
                        own += [line.with_changes(body=first.body), *rest]
                    else:
                        own += self.edits.rewritten_lines([line])
                members.append(member.with_changes(body=member.body.with_changes(body=own + once + statements(ending))))
            else:
                members += self.edits.rewritten_lines([member])
        bare = {"bases": [], "lpar": cst.MaybeSentinel.DEFAULT, "rpar": cst.MaybeSentinel.DEFAULT}
        return [node.with_changes(body=node.body.with_changes(body=members), **bare)]
