EXPORTS = {
    "tfcore.formats.protos": {
        "tf": """AttrValue ConfigProto Event GPUOptions GraphDef GraphOptions HistogramProto
            LogMessage MetaGraphDef NameAttrList NodeDef OptimizerOptions RunMetadata RunOptions
            SessionLog Summary SummaryMetadata TensorInfo""",
        "tf.summary": "Event SessionLog Summary TaggedRunMetadata",
        "tf.train": "ClusterDef JobDef SaverDef",
    },
    "tfcore.graph.serialization": {"tf": "make_ndarray make_tensor_proto"},
}
