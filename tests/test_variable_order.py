"""A read sees the writes that it depends on, and comes before those that it is not ordered with."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import tfcore as tf

pytestmark = pytest.mark.usefixtures("engine")

# Large enough not to be folded, or kept in registers.
SIZE = 200


def filled(value):
    return tf.Variable(np.full(SIZE, value, np.float32))


def started():
    session = tf.Session()
    session.run(tf.global_variables_initializer())
    return session


def levels(arrays):
    """The one value that fills each array."""
    return [np.unique(array).item() for array in arrays]


def test_two_unordered_assigns_swap():
    a, b = filled(1), filled(2)
    swap, session = [a.assign(b), b.assign(a)], started()
    assert levels(session.run(swap)) == [2, 1]
    assert levels(session.run(swap)) == [1, 2]
    session.run(a.assign_add(b))
    assert levels(session.run([a, b])) == [3, 2]


def test_a_variable_assigned_from_another_is_a_copy():
    a, b = filled(1), filled(2)
    session = started()
    session.run(b.assign(a))
    session.run(tf.scatter_add(a, np.arange(SIZE), 5))
    assert levels(session.run([a, b])) == [6, 1]


def test_variables_with_one_initial_value_share_nothing():
    initial = tf.ones([SIZE]) * 2
    a, b = tf.Variable(initial), tf.Variable(initial)
    session = started()
    session.run(a.assign_add(b))
    assert levels(session.run([a, b, initial])) == [4, 2, 2]
    assert levels(started().run([a, b])) == [2, 2]


def test_an_update_may_read_its_own_variable_out_of_order():
    v = tf.Variable(np.arange(400.0).reshape(20, 20))
    start = np.arange(400.0).reshape(20, 20)
    session = started()
    session.run(v.assign_add(tf.transpose(v)))
    session.run(v.assign(v[::-1]))
    session.run(tf.scatter_update(v, [1, 2], v[:2]))
    expected = (start + start.T)[::-1][[0, 0, 1, *range(3, 20)]]
    np.testing.assert_array_equal(session.run(v), expected)


def test_unordered_reads_come_first_wherever_they_are_built():
    v = filled(1)
    early, update, late = v * 10, v.assign_add(v), v * 100
    assert levels(started().run([early, update, late, tf.identity(v)])) == [10, 2, 100, 1]


def test_control_dependencies_order_reads_and_writes():
    v = filled(1)
    with tf.control_dependencies([v.assign_add(v)]):
        between = v * 10
    with tf.control_dependencies([between]):
        second = v.assign(v + 5)
    with tf.control_dependencies([second]):
        after = [tf.identity(v), v.read_value(), v * 1]
    assert levels(started().run([between, *after])) == [20, 7, 7, 7]


def test_a_read_does_not_see_a_write_that_only_happens_to_run_earlier():
    a, b = filled(1), filled(2)
    first = a.assign_add(a)
    with tf.control_dependencies([b.assign_add(b)]):
        read = a + b
    assert levels(started().run([first, read])) == [2, 5]


def test_a_read_that_depends_on_only_the_second_of_two_writes_sees_it():
    v = filled(1)
    ones = tf.ones([SIZE])
    first, second = v.assign_add(ones), v.assign_add(ones * 10)
    with tf.control_dependencies([second]):
        read = v * 1
    _, seen, final = started().run([first, read, v])
    assert levels([final]) == [12]
    assert levels([seen])[0] in (11, 12)


def test_fetches_beside_updates():
    v = filled(1)
    first = v.assign_add(v)
    with tf.control_dependencies([first]):
        second = v.assign_add(v)
    assert levels(started().run([v, first, second, first * 10])) == [4, 2, 4, 20]


def test_a_loss_beside_its_step_is_that_before_the_step():
    a, b = filled(2), filled(3)
    loss = tf.reduce_mean(a * b)
    step = tf.train.GradientDescentOptimizer(SIZE).minimize(loss)
    session = started()
    _, *values = session.run([step, loss, a, b])
    assert levels(values) == pytest.approx([6, -1, 1])


def test_a_read_stays_old_across_a_host_op():
    v = filled(1)
    update, distinct = v.assign_add(v), tf.unique(v * 10)[0]
    assert levels(started().run([update, v + distinct, v])) == [2, 11, 2]


def test_a_shape_taken_from_a_variable_follows_the_same_order():
    n = tf.Variable(2)
    before = tf.zeros([n])
    with tf.control_dependencies([n.assign_add(1)]):
        after = tf.fill(tf.stack([n]), 0)
    session = started()
    assert [[len(x) for x in session.run([before, after])] for _ in range(2)] == [[2, 3], [3, 4]]


def test_a_resource_variable_read_before_an_update_keeps_its_value():
    v = tf.Variable(1.0, use_resource=True)
    old = v.read_value()
    with tf.control_dependencies([old]):
        update = v.assign_add(1)
    assert started().run([old, update]) == [1, 2]


def test_feeding_a_variable_leaves_it_unchanged():
    v = filled(1)
    session = started()
    assert levels([session.run(v * 2, {v: np.full(SIZE, 4)}), session.run(v)]) == [8, 1]


@pytest.mark.parametrize("store", ["assign", "load"])
def test_a_fed_array_never_shares_memory_with_the_session(store):
    v, x = filled(0), tf.placeholder(tf.float32)
    session, fed = started(), np.ones(SIZE, np.float32)
    if store == "load":
        v.load(fed, session)
    else:
        session.run(v.assign(x).op, {x: fed})
    session.run(tf.scatter_add(v, np.arange(SIZE), 1))
    assert levels([fed]) == [1]
    fed[:] = 9
    assert levels([session.run(v)]) == [2]


def test_a_fetched_array_never_shares_memory_with_the_session():
    v = filled(1)
    session, double = started(), tf.scatter_mul(v, np.arange(SIZE), 2)
    fetched = [session.run(fetch) for fetch in (v, tf.reshape(v, [2, -1]), double, double, v)]
    assert levels(fetched) == [1, 1, 2, 4, 4]
    for array in fetched:
        array[:] = -1
    assert levels([session.run(v)]) == [4]


@pytest.mark.parametrize(
    "update",
    [
        lambda v, rows: tf.scatter_add(v, rows, 1),
        lambda v, rows: tf.scatter_nd_add(v, tf.stack([rows, rows], 1), [1, 1]),
        lambda v, rows: v.assign_add(tf.reduce_sum(tf.gather(v, rows)) * tf.ones_like(v)),
        lambda v, rows: tf.train.AdamOptimizer().minimize(tf.gather(v, rows) ** 2),
        lambda v, rows: tf.train.AdagradOptimizer(1).minimize(
            tf.gather(v, rows), tf.train.create_global_step()
        ),
    ],
)
def test_a_failed_check_changes_no_variable(update):
    v, rows = tf.Variable(tf.ones([20, 10])), tf.placeholder(tf.int32, [2])
    step, session = update(v, rows), started()
    before = session.run(tf.global_variables())
    with pytest.raises(tf.errors.InvalidArgumentError, match="20"):
        session.run(step, {rows: [1, 20]})
    np.testing.assert_equal(session.run(tf.global_variables()), before)
    session.run(step, {rows: [1, 2]})
    assert session.run(v)[1, 1] != 1


def test_eight_threads_lose_no_update():
    v = filled(0)
    add, session = v.assign_add(tf.ones([SIZE])), started()
    with ThreadPoolExecutor(8) as pool:
        seen = levels(pool.map(lambda _: session.run(add), range(400)))
    assert sorted(seen) == list(range(1, 401))


def test_one_run_initialises_a_chain_of_variables():
    a = tf.Variable(tf.random_uniform([3]))
    b = tf.Variable(a * 2)
    c = tf.Variable(tf.concat([a, b + 1], 0))
    d = tf.Variable(c.initialized_value() + c)
    session = started()
    for _ in range(2):
        first, last = session.run([a, d])
        np.testing.assert_allclose(last, np.concatenate([first, first * 2 + 1]) * 2)
        session.run(tf.global_variables_initializer())


def test_a_variable_that_fills_slowly_is_still_ready_for_those_made_from_it():
    a = tf.Variable(tf.unique([1.0, 1.0, 2.0])[0], validate_shape=False)
    b = tf.Variable(a + 1, validate_shape=False)
    np.testing.assert_array_equal(started().run(b), [2, 3])
