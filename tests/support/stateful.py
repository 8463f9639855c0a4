"""Resource variables and control flow for test models."""


def handle(b, name):
    return b.op("VAR_HANDLE", [], b.tensor((), "resource"), container="", shared_name=name)


def read(b, variable, like, shape=None):
    return b.op("READ_VARIABLE", [variable], b.like(like, shape))


def assign(b, variable, value):
    b.op("ASSIGN_VARIABLE", [variable, value], [])


def call_once(b, fill):
    initialiser = b.subgraph()
    fill(initialiser)
    b.op("CALL_ONCE", [], [], init_subgraph_index=initialiser.index)


def branch(b, like, compute):
    graph = b.subgraph()
    inputs = [graph.input(t.shape, t.dtype, t.scale, t.zero_point) for t in like]
    return graph.outputs(*compute(graph, *inputs))


def choose(b, condition, values, then, otherwise):
    then, otherwise = branch(b, values, then), branch(b, values, otherwise)
    outputs = [b.like(value) for value in values[: len(then.graph.outputs)]]
    options = {"then_subgraph_index": then.index, "else_subgraph_index": otherwise.index}
    return b.op("IF", [condition, *values], outputs, **options)


def repeat(b, turns, values, body):
    def is_unfinished(g, count, *_):
        return [g.op("LESS", [count, [float(turns)]], g.tensor((1,), "bool"))]

    values = [b.constant([0.0]), *values]
    condition = branch(b, values, is_unfinished)
    body = branch(b, values, lambda g, count, *rest, body=body: [g.op("ADD", [count, [1.0]]), *body(g, *rest)])
    options = {"cond_subgraph_index": condition.index, "body_subgraph_index": body.index}
    return b.op("WHILE", values, [b.like(value) for value in values], **options)[1:]
