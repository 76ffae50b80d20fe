"""A qemu plugin that prints how many instructions the emulated program ran, in all its threads.

Debian's qemu ships no such plugin, so this puts one together with llvmlite. qemu translates a
program in blocks. The plugin has each block add its length to a counter whenever it runs.
"""

import re
import subprocess

from llvmlite import binding, ir

_INT, _WORD = ir.IntType(32), ir.IntType(64)  # an id, a size or a pointer fits in a word
_MESSAGE = b"instructions: %llu\n\0"


def build(folder):
    """Write the plugin into `folder`, and return its path."""
    said = subprocess.check_output(["qemu-aarch64", "--version"], text=True)
    api_version = 1 if int(re.search(r"version (\d+)", said)[1]) < 9 else 2
    binding.initialize_native_target()
    binding.initialize_native_asmprinter()
    machine = binding.Target.from_default_triple().create_target_machine(
        reloc="pic", codemodel="default"
    )
    code, plugin = folder / "count.o", folder / "count.so"
    code.write_bytes(machine.emit_object(binding.parse_assembly(str(_module(api_version)))))
    subprocess.run(["ld", "-shared", code, "-o", plugin], check=True)
    return plugin


def _module(api_version):
    module = ir.Module()

    def variable(name, value):
        made = ir.GlobalVariable(module, value.type, name)
        made.initializer = value
        return made

    def define(name):
        """Each function gets two arguments that matter, and returns 0."""
        function = ir.Function(module, ir.FunctionType(_INT, [_WORD, _WORD]), name)
        body = ir.IRBuilder(function.append_basic_block())
        body.position_before(body.ret(_INT(0)))
        return function, body

    def call(body, name, *arguments):
        kind = ir.FunctionType(_WORD, [each.type for each in arguments], name == "dprintf")
        return body.call(ir.Function(module, kind, name), arguments)

    variable("qemu_plugin_version", _INT(api_version))
    count = variable("count_of_instructions", _WORD(0))
    message = variable("message", ir.ArrayType(ir.IntType(8), len(_MESSAGE))(bytearray(_MESSAGE)))

    ran, body = define("block_ran")
    body.atomic_rmw("add", count, ran.args[1], "monotonic")

    translated, body = define("block_translated")
    block = translated.args[1]
    length = call(body, "qemu_plugin_tb_n_insns", block)
    call(body, "qemu_plugin_register_vcpu_tb_exec_cb", block, ran, _INT(0), length)

    ended, body = define("program_ended")
    call(body, "dprintf", _INT(2), message, body.load(count))

    install, body = define("qemu_plugin_install")
    call(body, "qemu_plugin_register_vcpu_tb_trans_cb", install.args[0], translated)
    call(body, "qemu_plugin_register_atexit_cb", install.args[0], ended, _WORD(0))
    return module
