"""Each module here has `EXPORTS`: {source module: {namespaces: names}}.

Namespaces and names are separated by spaces. `alias=name` exports `name` under another name, and
`*` exports every public function, class and constant that the source module defines.

It may also have `INCLUDES`: {namespaces: other namespaces}. A name or a submodule that one of the
first lacks is looked for in the others, in order.
"""
