EXPORTS = {
    "tfcore.runtime.local_devices": {
        "tf.python.client.device_lib": "list_local_devices",
        "tf.test": "gpu_device_name is_built_with_cuda is_built_with_gpu_support is_gpu_available",
    },
}
