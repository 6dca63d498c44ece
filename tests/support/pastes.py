"""Code as people paste it, with no fence."""

BLOCKS = {
    "git diff": (
        "diff --git a/README.md b/README.md\nindex 3b18e51..a042389 100644\n--- a/README.md\n+++ b/README.md\n"
        "@@ -1,6 +1,6 @@\n # Title\n \n-- **old** item\n+- new item\n ```sh\n\n-\tmake  a\n+\tmake  b\n"
        "\\ No newline at end of file"
    ),
    "unified diff": "--- a.py\n+++ b.py\n@@ -1 +1 @@\n-x = 1\n+x = 2",
    "bare hunk": "- old = f(*args)\n- more\n+ new = f(**kwargs)",
    "tight hunk": "-return a\n+return b",
    "hunk with context": "def f():\n-    return 1\n+    return 2\n\n     pass",
    "split hunk": "-old\n same\n+new",
    "added lines": "+ one\n+ two",
    "python trace": (
        'Traceback (most recent call last):\n  File "/app/__main__.py", line 3, in <module>\n    run(*args, **kwargs)\n'
        "    ~~~^^^^^^^^^^^^^^^^^\nKeyError: '_x_'\n\n"
        "During handling of the above exception, another exception occurred:\n\n"
        'Traceback (most recent call last):\n  File "C:\\app\\_x.py", line 9, in __init__\nValueError: a &amp; b'
    ),
    "pytest": "______ test_a ______\n\n    def test_a():\n>       assert f(1) == 2\nE       assert 1 == 2",
    "java trace": (
        "java.lang.IllegalStateException: no *bean*\n\tat a.B.<init>(B.java:12)\n\tat a.C.main(C.java:3)\n"
        "Caused by: java.io.IOException\n\t... 2 more"
    ),
    "node trace": "TypeError: x is not a function\n    at Object.<anonymous> (/app/_a_.js:1:2)\n    at node:main:3",
    "rust error": (
        "error[E0308]: mismatched types\n --> src/main.rs:2:18\n  |\n"
        '2 |     let x: i32 = "a";\n  |            ---   ^^^ expected `i32`'
    ),
    "rust panic": "thread 'main' panicked at src/main.rs:2:5:\ncalled `Option::unwrap()` on a `None` value",
    "go panic": ("panic: index out of range [3]\n\ngoroutine 1 [running]:\nmain.(*T).f(*x)\n\t/app/main.go:8 +0x1d"),
    "ruby trace": "app.rb:3:in `f': boom (RuntimeError)\n\tfrom app.rb:7:in `<main>'",
    "typescript": "1 const count: string = 1\n        ~~~~~",
    "shell": "$ ls -l *.py _x_\n-rw-r--r--  1 me  12 a.py\n$ npm run build\n\n> app@1.0.0 build\n> tsc",
    "prompt": "me@box:~/app$ echo `date` > out\n# done",
    "powershell": "PS C:\\Users\\me> dir \\\\nas\\_share\\*",
    "script": "#!/bin/sh\n# Set up\nset -e\n\n# Then build\n\nexport A=1\nmake *",
    "comments": "# Install the tools\nnpm ci\n# Run them\nnpm test",
    "comment alone": "# retry up to three times",
    "repl": ">>> 2 ** 3 * 4\n32\n>>> for x in y:\n...     print(x)",
    "python": "@cache\ndef f(*args, **kwargs):\n    # why\n    a = 1\n\n\n    return a\n\nclass A:\n    pass",
    "loop": "for x in y:\n    total += x",
    "c": "/* Adds.\n * Twice.\n */\nint f(int *a, int *b) {\n  return *a + *b;\n}",
    "yaml": "---\n# CI\nname: ci\nsteps:\n  - uses: a\n    with:\n      glob: '*.py'\n  - run: b",
    "yaml list": "- name: a\n  run: b\n- name: c\n  run: d",
    "flat yaml": "kind: Pod\nargs:\n- one\n- two",
    "front matter": "---\ntitle: x\n---",
    "json": '{\n  "a": [1, 2],\n  "path": "C:\\\\x\\\\_y"\n}',
    "json line": '{"a": "*b*", "c": "\\"d\\""}',
    "columns": "NAME    READY   STATUS\nweb_1   1/1     Running",
    "tree": "src\n├── __init__.py\n└── _a_.py",
    "log": "[INFO] start _a_\n[ERROR] *boom* here",
    "timed log": "2030-01-02T03:04:05Z glob *a* gave `x`\n2030-01-02 03:04:06,789 WARNING ~~b~~",
    "cron": "* * * * * run",
    "git log": "commit " + "a" * 40 + "\nAuthor: A <a@b.example>\n\n    Fix *it*",
}

LINES = [
    r"C:\Users\me\_x\*.py",
    r"copy \\nas\share\_in\*.* to D:\[old]\#1\ now",
    r"it matches ^\d+\.\d*\s*\(\w*\)$ and [a-z]*-[0-9]* and (.*)_(.*)",
    "a &amp; b, &lt;i&gt;, &#42; and &copy",
    "takes *args, **kwargs and passes f(*args, **kwargs) on",
    "two  spaces,   three and\ta tab",
    "select count(*), max(a) from t having count(*) > 2*3*4",
    "try find . -name '*test*' or *.py and foo* or **/build/** or *spec*.js",
    "_private_.py, __init__, a_b_c and 2**8 + 2**4",
    "see https://e.example/a%20b?c=1&amp;d and <https://e.example> from <a@b.example>",
    "read [it](/some/path.py) and [that](src/a.py), or #999",
    "ends in a backslash \\\nand goes on",
]
