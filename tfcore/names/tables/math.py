EXPORTS = {
    "tfcore.ops.arithmetic": {
        "tf tf.math": "accumulate_n add add_n maximum minimum multiply negative scalar_mul square "
        "squared_difference subtract",
        "tf.math": "multiply_no_nan polyval",
    },
    "tfcore.ops.division": {
        "tf tf.math": "divide floordiv floormod mod=floormod reciprocal truediv",
        "tf": "div div_no_nan floor_div realdiv truncatediv truncatemod",
        "tf.math": "divide_no_nan=div_no_nan reciprocal_no_nan xdivy",
    },
    "tfcore.ops.elementary": {
        "tf tf.math": "abs ceil cos exp expm1 floor log log1p log_sigmoid pow "
        "rint round rsqrt sign sin sqrt",
        "tf tf.math tf.nn": "sigmoid tanh",
        "tf.math": "xlogy",
    },
    "tfcore.ops.logic": {
        "tf tf.math": "equal greater greater_equal less less_equal not_equal logical_and "
        "logical_not logical_or logical_xor",
        "tf tf.math tf.debugging": "is_finite is_inf is_nan is_non_decreasing "
        "is_strictly_increasing",
    },
    "tfcore.ops.casting": {
        "tf tf.dtypes": "cast saturate_cast",
        "tf": "bitcast to_bfloat16 to_complex64 to_complex128 to_double to_float to_int32 to_int64",
    },
    "tfcore.ops.complex_numbers": {"tf tf.math": "angle conj imag real", "tf tf.dtypes": "complex"},
    "tfcore.ops.bitwise": {
        "tf.bitwise": "bitwise_and bitwise_or bitwise_xor invert left_shift right_shift"
    },
    "tfcore.ops.reductions": {
        "tf tf.math": "argmax argmin reduce_all reduce_any reduce_logsumexp reduce_max reduce_mean "
        "reduce_min reduce_prod reduce_sum",
        "tf": "arg_max arg_min",
        "tf.math": "reduce_std reduce_variance",
    },
    "tfcore.ops.matmul": {"tf tf.linalg": "matmul", "tf.linalg": "matvec"},
    "tfcore.ops.segments": {
        "tf tf.math": "segment_max segment_mean segment_min segment_prod segment_sum "
        "unsorted_segment_max unsorted_segment_mean unsorted_segment_min unsorted_segment_prod "
        "unsorted_segment_sqrt_n unsorted_segment_sum"
    },
    "tfcore.ops.cumulative": {"tf tf.math": "cumprod cumsum", "tf.math": "cumulative_logsumexp"},
    "tfcore.ops.sorting": {"tf": "argsort searchsorted sort", "tf.math tf.nn": "top_k"},
    "tfcore.ops.counting": {
        "tf tf.math": "bincount confusion_matrix count_nonzero",
        "tf": "histogram_fixed_width histogram_fixed_width_bins",
    },
    "tfcore.ops.trigonometry": {
        "tf tf.math": "acos acosh asin asinh atan atan2 atanh cosh sinh tan"
    },
    "tfcore.ops.special": {
        "tf tf.math": "betainc digamma erf erfc igamma igammac lbeta lgamma polygamma zeta",
        "tf.math": "bessel_i0 bessel_i0e bessel_i1 bessel_i1e nextafter",
    },
    "tfcore.ops.matrix_routines": {"tf.linalg": "adjoint"},
    "tfcore.ops.solving": {
        "tf": "cholesky_solve matrix_determinant matrix_inverse matrix_solve matrix_solve_ls "
        "matrix_triangular_solve",
        "tf.linalg": "cholesky_solve det=matrix_determinant inv=matrix_inverse slogdet "
        "lstsq=matrix_solve_ls solve=matrix_solve triangular_solve=matrix_triangular_solve",
    },
    "tfcore.ops.decompositions": {
        "tf tf.linalg": "cholesky qr svd",
        "tf": "matrix_square_root self_adjoint_eig self_adjoint_eigvals",
        "tf.linalg": "eigh=self_adjoint_eig eigvalsh=self_adjoint_eigvals logm lu "
        "sqrtm=matrix_square_root",
    },
    "tfcore.ops.tridiagonal": {"tf.linalg": "tridiagonal_matmul tridiagonal_solve"},
    "tfcore.api.linalg": {
        "tf tf.linalg": "cross norm trace",
        "tf.linalg": "expm logdet matrix_rank normalize pinv",
        "tf.math": "reduce_euclidean_norm",
    },
    "tfcore.api.contractions": {"tf tf.linalg": "einsum tensordot"},
    "tfcore.ops.fourier": {
        "tf tf.signal tf.spectral": "fft fft2d fft3d ifft ifft2d ifft3d",
        "tf.signal tf.spectral": "irfft irfft2d irfft3d rfft rfft2d rfft3d",
    },
    "tfcore.api.signal": {
        "tf.signal tf.contrib.signal": "frame hamming_window hann_window inverse_stft "
        "inverse_stft_window_fn linear_to_mel_weight_matrix mfccs_from_log_mel_spectrograms "
        "overlap_and_add stft",
        "tf.signal tf.spectral": "dct idct",
        "tf.signal": "fftshift ifftshift",
    },
    "tfcore.api.clipping": {
        "tf": "clip_by_average_norm clip_by_global_norm clip_by_norm clip_by_value",
        "tf tf.linalg": "global_norm",
    },
}
