"""`Model.steps`."""

from targets.declarations import constants
from targets.python.shipped.loader import CURSOR_BYTES
from tests.support import random_inputs, run_tflm
from tests.targets.c.test_steps import controlled
from tests.targets.python.scripts import as_bytes, on_both, run, small_network, write


def test_the_loader_knows_the_cursor():
    assert (4 * constants()["AP_CURSOR_WORDS"], constants()["AP_CURSOR_STRETCH"]) == (CURSOR_BYTES, 0)


@on_both
def test_steps_give_the_same_bytes_and_notice_another_use_of_the_arena(interpreter, tmp_path):
    write(controlled(), tmp_path)
    script = """
        stepped, whole = net.Model(), net.Model()
        result = []
        for values in inputs:
            stepped.inputs[0][:] = values[0]
            count = len(list(stepped.steps()))
            result.append((count > 50, [bytes(stepped.outputs[0])] == infer(whole, values)))
        steps = stepped.steps()
        next(steps), next(steps)
        net.Model(stepped.arena)
        result += [fault(next, steps)[:37], fault(list, stepped.steps(print))[:9]]
    """
    result = run(interpreter, tmp_path, script, inputs=as_bytes(random_inputs(controlled())))
    assert result == [(True, True)] * 3 + ["RuntimeError: the arena was used for ", "TypeError"]


@on_both
def test_steps_wait_for_rows_in_named_arenas(interpreter, tmp_path):
    model = small_network()
    inputs = random_inputs(model, 1)
    write(model, tmp_path, feed_rows=True, arena={"fast": "256", "slow": "8k"})
    script = """
        model, asked = net.Model(), []
        def read_row(row, destination):
            asked.append(row)
            if len(asked) % 2:
                return False
            destination[:] = data[row * 21 : row * 21 + 21]
        for _ in model.steps(read_row):
            pass
        result = asked, [bytes(model.outputs[0])]
    """
    asked, outputs = run(interpreter, tmp_path, script, data=inputs[0][0].tobytes())
    assert (asked, outputs) == (sorted([*range(9)] * 2), as_bytes(run_tflm(model, inputs))[0])
