import json
import subprocess
import sys

from pocket_agent.workspace.text import reveal

NODE = r"""
const unseen = /[\p{Default_Ignorable_Code_Point}\p{Cc}\p{Cs}\p{Zl}\p{Zp}\p{Bidi_Control}\ufff9-\ufffb]/u;
const all = Array.from({ length: 0x110000 }, (_, code) => code);
console.log(JSON.stringify(all.filter((code) => unseen.test(String.fromCodePoint(code)))));
"""


def test_all_that_unicode_calls_ignorable_or_a_control_is_spelt_out_and_nothing_else():
    unseen = json.loads(subprocess.run(["node", "--eval", NODE], capture_output=True, check=True).stdout)
    spelt_out = {code for code in range(sys.maxunicode + 1) if reveal(chr(code)) != chr(code)}
    assert spelt_out == set(unseen) - {ord("\t"), ord("\n")}


def test_a_character_is_spelt_out_as_its_escape_and_only_once():
    shown = reveal('NOTE = "\u200d\U000e0041\x1b" # é ✓')
    assert shown == reveal(shown) == r'NOTE = "\u200d\U000e0041\x1b" # é ✓'
