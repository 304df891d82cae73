"""Each module here has `EXPORTS`: {source module: {namespaces: names}}.

Namespaces and names are separated by spaces. `alias=name` exports `name` under another name, and
`*` exports every public function, class and constant that the source module defines.
"""
