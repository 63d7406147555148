//! Scripts that would overflow the stack, or never finish, if a limit were missing.

use super::{effects, listed};

/// What comes before and after the middle, for each way to nest.
const NESTINGS: [(&str, &str); 27] = [
    ("( ", " )"),
    ("(", ")"),
    ("{ ", "; }"),
    ("if a; then ", "; fi"),
    ("if ", "; then a; fi"),
    ("while a; do ", "; done"),
    ("for i in a b; do ", "; done"),
    ("case a in a) ", "; esac"),
    ("f() { ", "; }; f"),
    ("a $(", ")"),
    ("a \"$(", ")\""),
    ("a <(", ")"),
    ("a | { ", "; }"),
    ("a && b || { ", "; } > f &"),
    ("${a:-", "}"),
    ("${a[", "]}"),
    ("\"${a/", "}\""),
    ("$((", "))"),
    ("$[", "]"),
    ("a=(", ")"),
    ("@(", ")"),
    ("[[ $(", ") ]]"),
    ("cat <<E\n$(", "\n)\nE"),
    ("eval ", ""),
    ("sudo ", ""),
    ("xargs ", ""),
    ("find -exec ", ""),
];

fn on_a_small_stack(test: fn()) {
    std::thread::Builder::new().stack_size(2 << 20).spawn(test).unwrap().join().unwrap();
}

#[test]
fn deep_nesting_is_opaque() {
    on_a_small_stack(|| {
        for (open, close) in NESTINGS {
            for depth in [3, 8, 15, 31, 1000] {
                let closed = effects(&format!("{}a{}", open.repeat(depth), close.repeat(depth)));
                assert!(closed.has_unknown_program || depth < 1000, "{open}");
                effects(&format!("{}a", open.repeat(depth)));
            }
            // The parser's stack comes on top of the reader's.
            for calls in [10, 30, 45] {
                let functions = (0..calls).map(|it| format!("f{it}() {{ f{}; }}\n", it + 1));
                let deep = format!("{}a{}", open.repeat(15), close.repeat(15));
                let last = format!("f{calls}() {{ eval '{deep}'; }}; f0");
                effects(&(functions.collect::<String>() + &last));
            }
        }
    });
}

#[test]
fn growth_is_cut_off() {
    on_a_small_stack(|| {
        for script in [
            "a; ".repeat(1_400_000),
            "a ".repeat(500_000),
            "f() { f; f; }; f".to_owned(),
            "x='eval $x; eval $x'; eval $x".to_owned(),
            format!("a=b; {} $a", "a=$a$a; ".repeat(64)),
            format!("a=(b); {} $a", "a+=(\"${a[@]}\"); ".repeat(64)),
            format!("set -- a; {} $1", "set -- \"$@\" \"$@\"; ".repeat(64)),
            "{a,b}".repeat(64),
            "a{1..999999999}".to_owned(),
            format!("{}a{}", "{a,".repeat(1000), "}".repeat(1000)),
            format!("{}a{}", "for i in {1..200}; do ".repeat(8), "; done".repeat(8)),
            (0..10_000).map(|it| format!("a && v{it}=1; ")).collect(),
            "echo 'sh x; sh x' > x; sh x".to_owned(),
            format!("cp {} {}", "a ".repeat(20_000), "b".repeat(900_000)),
            format!("find {} {}", "a ".repeat(10_000), "-delete -exec b {} + ".repeat(2_000)),
            format!("git {} log", "-C aaaaaaaaaaaaaaaaaaa ".repeat(20_000)),
            (0..20_000).fold("declare -i".to_owned(), |all, it| all + &format!(" v{it}=1")),
        ] {
            assert!(effects(&script).has_unknown_program, "{:.60}", script);
        }
    });
}

#[test]
fn a_long_ordinary_script_is_read() {
    let code = "const a = `${b}`; // it's $(c) (\n".repeat(30_000);
    let text = "PATH=${HOME}/bin:$PATH \\$(a) \"\n".repeat(8_000);
    let script = format!("cat > a <<'E'\n{code}E\ncat > b <<E\n{text}E\ntouch c");
    let found = effects(&script);
    assert_eq!((&*listed(&found.writes, "/p"), found.is_opaque), ("a b c", false));

    for line in ["a -b c && ", "a | ", "[ a ] && cd /b || c=d\n", "(case a in esac)\n"] {
        let found = effects(&format!("{}x", line.repeat(2_000)));
        assert!(
            found.commands.last().is_some_and(|it| it.program() == "x") && !found.is_opaque,
            "{line}"
        );
    }
}
