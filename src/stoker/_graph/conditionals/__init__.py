"""Per-sample `if`, `and`, `or` and `not`.

`rewrite` turns them into calls of `runtime`, in each function as it is called. On a DataNode, both branches are traced;
`state` notes what each one changed, and `merging` joins the two results.
"""

from stoker._graph.conditionals.runtime import do_not_convert, with_conditionals

__all__ = ["do_not_convert", "with_conditionals"]
