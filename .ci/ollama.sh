# Sourced by .ci/run: starts an Ollama of its own on a free loopback port, with a 135M model made from its
# makers' weights.
port=$(.venv/bin/python -c 'import socket; print(socket.create_server(("127.0.0.1", 0)).getsockname()[1])')
export LIVE_OLLAMA_HOST=127.0.0.1:$port LIVE_OLLAMA_MODEL=smollm2:135m
own_ollama() { OLLAMA_HOST=$LIVE_OLLAMA_HOST "$work/programs/bin/ollama" "$@"; }
create() { own_ollama create "$1" --file "$work/Modelfile" >"$work/create.log" 2>&1 || { tail "$work"/*.log; exit 1; }; }

HOME=$work OLLAMA_HOST=$LIVE_OLLAMA_HOST OLLAMA_NO_CLOUD=1 "$work/programs/bin/ollama" serve >"$work/ollama.log" 2>&1 &
ollama_pid=$!

.venv/bin/python - "$work/weights" <<'PYTHON'
import sys

from huggingface_hub import hf_hub_download

settings = ["config", "generation_config", "tokenizer", "tokenizer_config", "special_tokens_map"]
for name in ["model.safetensors", *(f"{stem}.json" for stem in settings)]:
    hf_hub_download("HuggingFaceTB/SmolLM2-135M-Instruct", name, local_dir=sys.argv[1])
PYTHON

for _ in $(seq 120); do
  own_ollama list >/dev/null 2>&1 && break
  sleep 0.5
done
echo "FROM $work/weights" >"$work/Modelfile"
create "$LIVE_OLLAMA_MODEL"

# Ollama grants tool calling to a model whose template shows it tools.
cat >"$work/Modelfile" <<MODELFILE
FROM $LIVE_OLLAMA_MODEL
TEMPLATE """<|im_start|>system
{{ .System }}{{ if .Tools }}
Tools: {{ json .Tools }}
Call one by writing <tool_call>{"name": ..., "arguments": {...}}</tool_call>{{ end }}<|im_end|>
{{ range .Messages }}{{ if ne .Role "system" }}<|im_start|>{{ .Role }}
{{ .Content }}{{ if .ToolCalls }}<tool_call>{{ range .ToolCalls }}{"name": "{{ .Function.Name }}", "arguments": {{ .Function.Arguments }}}{{ end }}</tool_call>{{ end }}<|im_end|>
{{ end }}{{ end }}<|im_start|>assistant
"""
MODELFILE
create with-tools:135m
