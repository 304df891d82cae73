"""`tf.lookup`: tables that are filled once, from tensors or from a text file."""

import os
from typing import Any, NamedTuple

from tfcore.graph import dtypes
from tfcore.graph.composite import SparseTensor
from tfcore.graph.conversion import convert_to_tensor
from tfcore.graph.defaults import add_to_collection, get_collection, init_scope, name_scope
from tfcore.graph.keys import GraphKeys
from tfcore.graph.keywords import renamed
from tfcore.graph.operation import Operation
from tfcore.graph.tensor import Operand, Tensor
from tfcore.ops import basic, filling, logic, shaping, string_codecs, tables
from tfcore.ops.casting import cast
from tfcore.ops.strings import as_attribute


def tables_initializer(name: str = "init_all_tables") -> Operation:
    return basic.group(*get_collection(GraphKeys.TABLE_INITIALIZERS), name=name)


class TextFileIndex:
    WHOLE_LINE = tables.WHOLE_LINE
    LINE_NUMBER = tables.LINE_NUMBER


class TableInitializerBase:
    def __init__(self, key_dtype: Any, value_dtype: Any) -> None:
        self.key_dtype = dtypes.as_dtype(key_dtype).base_dtype
        self.value_dtype = dtypes.as_dtype(value_dtype).base_dtype

    def initialize(self, table: "HashTable") -> Operation:
        raise NotImplementedError


def _registered(initializer: Operation) -> Operation:
    add_to_collection(GraphKeys.TABLE_INITIALIZERS, initializer)
    return initializer


class KeyValueTensorInitializer(TableInitializerBase):
    def __init__(
        self,
        keys: Any,
        values: Any,
        key_dtype: Any = None,
        value_dtype: Any = None,
        name: str | None = None,
    ) -> None:
        with init_scope():
            self._keys = convert_to_tensor(keys, key_dtype, "keys")
            self._values = convert_to_tensor(values, value_dtype, "values")
        self._name = name or "key_value_init"
        super().__init__(self._keys.dtype, self._values.dtype)

    def initialize(self, table: "HashTable") -> Operation:
        with name_scope(self._name):
            return _registered(
                tables.LookupTableImportV2()(table.resource_handle, self._keys, self._values)
            )


class TextFileInitializer(TableInitializerBase):
    """Keys and values each come from a column, the whole line or the line's number."""

    def __init__(
        self,
        filename: Any,
        key_dtype: Any,
        key_index: int,
        value_dtype: Any,
        value_index: int,
        vocab_size: int | None = None,
        delimiter: str = "\t",
        name: str | None = None,
    ) -> None:
        super().__init__(key_dtype, value_dtype)
        if not isinstance(filename, Operand) and not filename:
            raise ValueError("A vocabulary file must be given.")
        for index, dtype in ((key_index, self.key_dtype), (value_index, self.value_dtype)):
            if index < tables.WHOLE_LINE:
                raise ValueError(f"A column index must be -2 or more, got {index}.")
            if index == tables.LINE_NUMBER and dtype is not dtypes.int64:
                raise ValueError(f"Line numbers are int64, not {dtype.name}.")
        if vocab_size is not None and vocab_size < 1:
            raise ValueError(f"vocab_size must be greater than 0, got {vocab_size}.")
        self._filename = os.fsencode(filename) if isinstance(filename, os.PathLike) else filename
        self._name = name or "text_file_init"
        self._op = tables.InitializeTableFromTextFileV2(
            key_index=key_index,
            value_index=value_index,
            vocab_size=vocab_size or -1,
            delimiter=as_attribute(delimiter),
        )

    def initialize(self, table: "HashTable") -> Operation:
        with name_scope(self._name):
            filename = convert_to_tensor(self._filename, dtypes.string, "asset_filepath")
            if filename.op.type == "Const":
                add_to_collection(GraphKeys.ASSET_FILEPATHS, filename)
            return _registered(self._op(table.resource_handle, filename))


class TextFileIdTableInitializer(TextFileInitializer):
    def __init__(
        self,
        filename: Any,
        key_column_index: int = tables.WHOLE_LINE,
        value_column_index: int = tables.LINE_NUMBER,
        vocab_size: int | None = None,
        delimiter: str = "\t",
        name: str = "text_file_id_table_init",
        key_dtype: Any = dtypes.string,
    ) -> None:
        columns = key_dtype, key_column_index, dtypes.int64, value_column_index
        super().__init__(filename, *columns, vocab_size, delimiter, name)


class TextFileStringTableInitializer(TextFileInitializer):
    def __init__(
        self,
        filename: Any,
        key_column_index: int = tables.LINE_NUMBER,
        value_column_index: int = tables.WHOLE_LINE,
        vocab_size: int | None = None,
        delimiter: str = "\t",
        name: str = "text_file_string_table_init",
    ) -> None:
        columns = dtypes.int64, key_column_index, dtypes.string, value_column_index
        super().__init__(filename, *columns, vocab_size, delimiter, name)


class LookupInterface:
    name: str
    initializer: Operation

    def __init__(self, key_dtype: Any, value_dtype: Any) -> None:
        self.key_dtype = dtypes.as_dtype(key_dtype)
        self.value_dtype = dtypes.as_dtype(value_dtype)

    @property
    def init(self) -> Operation:
        return self.initializer

    def _find(self, keys: Tensor) -> Tensor:
        raise NotImplementedError

    def lookup(self, keys: Any, name: str | None = None) -> Any:
        if isinstance(keys, SparseTensor):
            return SparseTensor(keys.indices, self.lookup(keys.values, name), keys.dense_shape)
        with name_scope(name, f"{self.name}_Lookup", [keys]):
            keys = convert_to_tensor(keys, preferred_dtype=self.key_dtype)
            if keys.dtype.base_dtype is not self.key_dtype:
                raise TypeError(f"Keys must be {self.key_dtype.name}, got {keys.dtype.name}.")
            return self._find(keys)


class HashTable(LookupInterface):
    def __init__(
        self,
        initializer: TableInitializerBase,
        default_value: Any,
        name: str | None = None,
        *,
        shared_name: str | None = None,
    ) -> None:
        super().__init__(initializer.key_dtype, initializer.value_dtype)
        with init_scope(), name_scope(name, "hash_table") as scope:
            self.name = scope.rstrip("/").rpartition("/")[2]
            self.default_value = convert_to_tensor(default_value, self.value_dtype)
            self.default_value.shape.assert_has_rank(0)
            op = tables.HashTableV2(
                key_dtype=self.key_dtype,
                value_dtype=self.value_dtype,
                shared_name=shared_name or "",
                use_node_name_sharing=True,
            )
            self.resource_handle = op(name=scope)
            self.initializer = initializer.initialize(self)

    def _find(self, keys: Tensor) -> Tensor:
        return tables.LookupTableFindV2()(self.resource_handle, keys, self.default_value)

    def size(self, name: str | None = None) -> Tensor:
        return tables.LookupTableSizeV2()(self.resource_handle, name=name)

    def export(self, name: str | None = None) -> tuple[Tensor, Tensor]:
        op = tables.LookupTableExportV2(Tkeys=self.key_dtype, Tvalues=self.value_dtype)
        return tuple(op(self.resource_handle, name=name))


class ContribHashTable(HashTable):
    """`tf.contrib.lookup.HashTable`, whose third argument is another."""

    def __init__(
        self,
        initializer: TableInitializerBase,
        default_value: Any,
        shared_name: str | None = None,
        name: str | None = None,
    ) -> None:
        super().__init__(initializer, default_value, name, shared_name=shared_name)


class HasherSpec(NamedTuple):
    hasher: str
    key: Any


FastHashSpec = HasherSpec("fasthash", None)


class IdTableWithHashBuckets(LookupInterface):
    """A key that `table` lacks is hashed to one of the ids that follow the table's own."""

    def __init__(
        self,
        table: HashTable | None,
        num_oov_buckets: int,
        hasher_spec: HasherSpec = FastHashSpec,
        name: str | None = None,
        key_dtype: Any = None,
    ) -> None:
        super().__init__(key_dtype or (table.key_dtype if table else dtypes.string), dtypes.int64)
        if hasher_spec != FastHashSpec:
            raise NotImplementedError(f"tfcore has only FastHashSpec, got {hasher_spec}.")
        if num_oov_buckets < (0 if table else 1):
            raise ValueError(f"There are too few buckets: num_oov_buckets is {num_oov_buckets}.")
        if table and table.value_dtype is not dtypes.int64:
            raise TypeError(f"The table's values must be int64, got {table.value_dtype.name}.")
        self._table, self._buckets = table, num_oov_buckets
        self.name = (name or (table.name if table else "hash_bucket")).rstrip("/").split("/")[-1]
        self.initializer = table.initializer if table else basic.no_op()

    def _find(self, keys: Tensor) -> Tensor:
        table, is_integer = self._table, keys.dtype.is_integer
        found: Any = table and table.lookup(cast(keys, dtypes.int64) if is_integer else keys)
        if not self._buckets:
            return found
        text = string_codecs.as_string(keys) if is_integer else keys
        buckets = string_codecs.string_to_hash_bucket_fast(text, self._buckets)
        if table is None:
            return buckets
        return logic.select_v2(
            logic.equal(found, table.default_value), buckets + table.size(), found
        )

    def size(self, name: str | None = None) -> Tensor:
        known = self._table.size() if self._table else filling.zeros([], dtypes.int64)
        return basic.identity(known + self._buckets, name)


class StaticVocabularyTable(IdTableWithHashBuckets):
    def __init__(
        self,
        initializer: TableInitializerBase | None,
        num_oov_buckets: int,
        lookup_key_dtype: Any = None,
        name: str | None = None,
    ) -> None:
        if num_oov_buckets < 1:
            raise ValueError(f"num_oov_buckets must be at least 1, got {num_oov_buckets}.")
        table = HashTable(initializer, -1) if initializer else None
        super().__init__(table, num_oov_buckets, name=name, key_dtype=lookup_key_dtype)


def _index_table(
    initializer: TableInitializerBase, buckets: int, default: Any, spec: HasherSpec, key_dtype: Any
) -> HashTable | IdTableWithHashBuckets:
    if not buckets:
        return HashTable(initializer, default)
    return IdTableWithHashBuckets(
        HashTable(initializer, default), buckets, spec, key_dtype=key_dtype
    )


def _stored_dtype(key_dtype: Any) -> dtypes.DType:
    dtype = dtypes.as_dtype(key_dtype)
    if not dtype.is_integer and dtype is not dtypes.string:
        raise TypeError(f"Only integer and string keys are supported, got {dtype.name}.")
    return dtypes.int64 if dtype.is_integer else dtype


def index_table_from_file(
    vocabulary_file: Any = None,
    num_oov_buckets: int = 0,
    vocab_size: int | None = None,
    default_value: int = -1,
    hasher_spec: HasherSpec = FastHashSpec,
    key_dtype: Any = dtypes.string,
    name: str | None = None,
    key_column_index: int = tables.WHOLE_LINE,
    value_column_index: int = tables.LINE_NUMBER,
    delimiter: str = "\t",
) -> HashTable | IdTableWithHashBuckets:
    with name_scope(name, "string_to_index"):
        initializer = TextFileIdTableInitializer(
            vocabulary_file,
            key_column_index,
            value_column_index,
            vocab_size,
            delimiter,
            "table_init",
            _stored_dtype(key_dtype),
        )
        return _index_table(initializer, num_oov_buckets, default_value, hasher_spec, key_dtype)


def _numbered(vocabulary: Any, dtype: dtypes.DType) -> tuple[Tensor, Tensor]:
    if vocabulary is None:
        raise ValueError("vocabulary_list must be specified.")
    with init_scope():
        words = convert_to_tensor(vocabulary, preferred_dtype=dtype)
        words = cast(words, dtype) if words.dtype.is_integer and dtype.is_integer else words
        if words.dtype.base_dtype is not dtype:
            raise ValueError(f"Expected a vocabulary of {dtype.name}, got {words.dtype.name}.")
        return words, cast(filling.range(shaping.size(words)), dtypes.int64)


@renamed(mapping="vocabulary_list")
def index_table_from_tensor(
    vocabulary_list: Any = None,
    num_oov_buckets: int = 0,
    default_value: int = -1,
    hasher_spec: HasherSpec = FastHashSpec,
    dtype: Any = dtypes.string,
    name: str | None = None,
) -> HashTable | IdTableWithHashBuckets:
    with name_scope(name, "string_to_index"):
        words, ids = _numbered(vocabulary_list, _stored_dtype(dtype))
        initializer = KeyValueTensorInitializer(words, ids, name="table_init")
        return _index_table(initializer, num_oov_buckets, default_value, hasher_spec, dtype)


def index_to_string_table_from_file(
    vocabulary_file: Any,
    vocab_size: int | None = None,
    default_value: Any = "UNK",
    name: str | None = None,
    key_column_index: int = tables.LINE_NUMBER,
    value_column_index: int = tables.WHOLE_LINE,
    delimiter: str = "\t",
) -> HashTable:
    with name_scope(name, "index_to_string"):
        initializer = TextFileStringTableInitializer(
            vocabulary_file,
            key_column_index,
            value_column_index,
            vocab_size,
            delimiter,
            "table_init",
        )
        return HashTable(initializer, default_value)


@renamed(mapping="vocabulary_list")
def index_to_string_table_from_tensor(
    vocabulary_list: Any = None, default_value: Any = "UNK", name: str | None = None
) -> HashTable:
    with name_scope(name, "index_to_string"):
        words, ids = _numbered(vocabulary_list, dtypes.string)
        return HashTable(KeyValueTensorInitializer(ids, words, name="table_init"), default_value)


def string_to_index(
    tensor: Any, mapping: Any, default_value: int = -1, name: str | None = None
) -> Any:
    return index_table_from_tensor(mapping, 0, default_value, name=name).lookup(tensor)


def index_to_string(
    tensor: Any, mapping: Any, default_value: Any = "UNK", name: str | None = None
) -> Any:
    return index_to_string_table_from_tensor(mapping, default_value, name).lookup(tensor)
