"""Host ops that bring data in: files, decoders, queues, readers and datasets."""
