"""The four agents: how each is run headless, what its user's config holds, and how its tools are spelt."""

import json
import sys
from pathlib import Path
from typing import ClassVar

from tests.support.script import Call, call

HERE = Path(__file__).parent
PROGRAMS = HERE / "node_modules" / ".bin"
NOTES_SERVER = {"command": sys.executable, "args": [str(HERE / "notes_server.py")]}


class Codex:
    program = "codex"
    calls_that_load_notes = ()
    variables: ClassVar = {}
    key = "OPENAI_API_KEY"

    def arguments(self, prompt):
        # Its own -c must not cancel those of `toolmend run`.
        own = ["-c", "check_for_update_on_startup=false"]
        return ["exec", "--json", "--skip-git-repo-check", "-s", "danger-full-access", *own, prompt]

    def config(self, url, model, *, notes):
        lines = ["analytics.enabled = false", "feedback.enabled = false"]
        if url:
            lines += [f'model = "{model}"', 'model_provider = "local"', "[model_providers.local]", 'name = "local"']
            lines += [f'base_url = "{url}"', f'env_key = "{self.key}"', 'wire_api = "responses"']
        if notes:
            lines += ["[mcp_servers.notes]", 'default_tools_approval_mode = "approve"']
            lines += [f"{key} = {json.dumps(value)}" for key, value in NOTES_SERVER.items()]
        return {".codex/config.toml": "\n".join(lines)}

    def write(self, path, text, **more):
        return call("exec_command", cmd=f"printf %s '{text}' > {path}", **more)

    def write_with_a_field_missing(self, path):
        return call("exec_command", workdir=str(path.parent))

    def save_note(self, path, lines):
        return Call("save", json.dumps({"path": str(path), "lines": lines}), extra={"namespace": "mcp__notes"})


class ClaudeCode:
    program = "claude"
    calls_that_load_notes = (call("ToolSearch", query="select:mcp__notes__save"),)
    variables: ClassVar = {
        "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
        "DISABLE_AUTOUPDATER": "1",
        "CLAUDE_CODE_MAX_RETRIES": "2",
    }
    key = "ANTHROPIC_API_KEY"

    def arguments(self, prompt):
        allowed = ["--permission-mode", "acceptEdits", "--allowedTools", "Bash,Read,Write,Edit,mcp__notes"]
        return ["-p", prompt, "--output-format", "stream-json", "--verbose", *allowed]

    def config(self, url, model, *, notes):
        settings = {"model": model, "env": {"ANTHROPIC_BASE_URL": url.removesuffix("/v1")}} if url else {}
        files = {".claude/settings.json": json.dumps(settings)}
        if notes:
            files[".claude.json"] = json.dumps({"mcpServers": {"notes": NOTES_SERVER}})
        return files

    def write(self, path, text, **more):
        return call("Write", file_path=str(path), content=text, **more)

    def write_with_a_field_missing(self, path):
        return call("Write", file_path=str(path))

    def save_note(self, path, lines):
        return call("mcp__notes__save", path=str(path), lines=lines)


class Opencode:
    program = "opencode"
    calls_that_load_notes = ()
    variables: ClassVar = {"npm_config_offline": "true"} | {
        f"OPENCODE_DISABLE_{what}": "1" for what in ("AUTOUPDATE", "MODELS_FETCH", "LSP_DOWNLOAD", "DEFAULT_PLUGINS")
    }
    key = "OPENAI_API_KEY"

    def arguments(self, prompt):
        return ["run", "--format", "json", "--title", "t", prompt]

    def config(self, url, model, *, notes):
        config = {"$schema": "https://opencode.ai/config.json", "snapshot": False, "lsp": False, "formatter": False}
        if url:
            local = {"npm": "@ai-sdk/openai-compatible", "options": {"baseURL": url, "apiKey": "dummy"}}
            config |= {"model": f"local/{model}", "provider": {"local": local | {"models": {model: {}}}}}
            config |= {"agent": {"build": {"model": f"local/{model}"}}, "enabled_providers": ["local"]}
        if notes:
            config["mcp"] = {"notes": {"type": "local", "command": [NOTES_SERVER["command"], *NOTES_SERVER["args"]]}}
        return {".config/opencode/opencode.json": json.dumps(config)}

    def write(self, path, text, **more):
        return call("write", filePath=str(path), content=text, **more)

    def write_with_a_field_missing(self, path):
        return call("write", filePath=str(path))

    def save_note(self, path, lines):
        return call("notes_save", path=str(path), lines=lines)


class QwenCode:
    program = "qwen"
    calls_that_load_notes = (call("tool_search", query="select:mcp__notes__save"),)
    variables: ClassVar = {"QWEN_CODE_NO_RELAUNCH": "true"}
    key = "OPENAI_API_KEY"

    def arguments(self, prompt):
        return ["--yolo", "-o", "stream-json", prompt]

    def config(self, url, model, *, notes):
        settings = {
            "$version": 4,
            "privacy": {"usageStatisticsEnabled": False},
            "general": {"enableAutoUpdate": False},
            "memory": {"enableManagedAutoMemory": False},
        }
        if url:
            settings["modelProviders"] = {"openai": [{"id": model, "baseUrl": url, "envKey": self.key}]}
            settings |= {"security": {"auth": {"selectedType": "openai", "baseUrl": url}}, "model": {"name": model}}
        if notes:
            settings["mcpServers"] = {"notes": NOTES_SERVER}
        return {".qwen/settings.json": json.dumps(settings)}

    def write(self, path, text, **more):
        return call("write_file", file_path=str(path), content=text, **more)

    def write_with_a_field_missing(self, path):
        return call("write_file", file_path=str(path))

    def save_note(self, path, lines):
        return call("mcp__notes__save", path=str(path), lines=lines)


AGENTS = {agent.program: agent for agent in (Codex(), ClaudeCode(), Opencode(), QwenCode())}
