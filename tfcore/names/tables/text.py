_LOOKUP_OPS = "tf.python.ops.lookup_ops"

EXPORTS = {
    "tfcore.api.lookup": {
        "tf": "initialize_all_tables=tables_initializer tables_initializer",
        "tf.initializers": "tables_initializer",
        f"tf.lookup tf.contrib.lookup {_LOOKUP_OPS}": """KeyValueTensorInitializer TextFileIndex
            TextFileInitializer""",
        f"tf.lookup {_LOOKUP_OPS}": "StaticHashTable=HashTable StaticVocabularyTable",
        f"tf.contrib.lookup {_LOOKUP_OPS}": """FastHashSpec HasherSpec IdTableWithHashBuckets
            LookupInterface TableInitializerBase TextFileIdTableInitializer
            TextFileStringTableInitializer index_table_from_file index_table_from_tensor
            index_to_string_table_from_file index_to_string_table_from_tensor""",
        _LOOKUP_OPS: "HashTable initialize_all_tables=tables_initializer tables_initializer",
        "tf.contrib.lookup": """HashTable=ContribHashTable index_to_string string_to_index
            string_to_index_table_from_file=index_table_from_file
            string_to_index_table_from_tensor=index_table_from_tensor""",
    },
    "tfcore.ops.edit_distance": {"tf": "edit_distance"},
    "tfcore.ops.regex": {"tf tf.strings": "regex_replace", "tf.strings": "regex_full_match"},
    "tfcore.ops.string_codecs": {
        "tf": "string_to_hash_bucket_fast string_to_number",
        "tf tf.dtypes tf.strings": "as_string",
        "tf tf.io": "decode_base64 encode_base64",
        "tf.strings": "to_hash_bucket_fast=string_to_hash_bucket_fast to_number=string_to_number",
    },
    "tfcore.ops.strings": {
        "tf": "string_join string_split string_strip",
        "tf tf.strings": "reduce_join substr",
        "tf.strings": "join=string_join length lower split strip=string_strip upper",
    },
}

INCLUDES = {"tf.python.ops.string_ops": "tf"}
