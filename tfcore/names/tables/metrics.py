EXPORTS = {
    "tfcore.api.metrics.confusion": {
        "tf.metrics": """auc false_negatives false_negatives_at_thresholds false_positives
            false_positives_at_thresholds precision precision_at_thresholds recall
            recall_at_thresholds sensitivity_at_specificity specificity_at_sensitivity
            true_negatives true_negatives_at_thresholds true_positives
            true_positives_at_thresholds""",
    },
    "tfcore.api.metrics.means": {
        "tf.metrics": """accuracy mean mean_absolute_error mean_cosine_distance mean_iou
            mean_per_class_accuracy mean_relative_error mean_squared_error mean_tensor
            percentage_below root_mean_squared_error""",
    },
    "tfcore.api.metrics.ranking": {
        "tf.metrics": """average_precision_at_k precision_at_k precision_at_top_k recall_at_k
            recall_at_top_k sparse_average_precision_at_k=average_precision_at_k
            sparse_precision_at_k=precision_at_k""",
    },
}

INCLUDES = {"tf.python.ops.metrics tf.python.ops.metrics_impl": "tf.metrics"}
