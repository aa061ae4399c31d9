"""Does what each line of its input says, and answers with a line. Stores.java is its twin."""

import sys
import traceback

import gateway


def perform(model, step, *words):
    if step == "load":
        model = gateway.load(words[0], load_timeout=float(words[1]))
    elif step == "watch":
        model = gateway.watch(words[0], interval=0.05, load_timeout=float(words[1]))
    elif step == "pin":
        model.pin(int(words[0]))
    elif step == "close":
        return model and model.close(), "closed"
    elif step == "status":
        return model, str(model.status())
    elif step == "read":
        return model, str(model.status().last_read)
    result = model(x=[1])
    return model, f"{result.version} {result['y'][0]}"


model = None
for line in sys.stdin:
    try:
        model, said = perform(model, *line.removesuffix("\n").split("\t"))
    except gateway.GatewayError as error:
        traceback.print_exc()
        said = f"{error.code.name} {error}"
    print(said.replace("\n", " "), flush=True)
