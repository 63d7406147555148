//! The tests of the boundary, under memcheck. Workers and compilers run outside it.

use praisonai_tests::scratch::{Ran, assert_mentions};
use praisonai_tests::{built, tools};

#[test]
#[ignore = "needs valgrind"]
fn the_boundary_has_no_memory_error_and_loses_nothing() {
    // Builds what the tests load, so that they need not.
    built::binary();
    let mut valgrind = tools::program("valgrind", "valgrind");
    valgrind.args(["--error-exitcode=99", "--leak-check=full", "--show-leak-kinds=definite"]);
    valgrind.args(["--errors-for-leak-kinds=definite", "--child-silent-after-fork=yes"]);
    valgrind.arg(std::env::current_exe().unwrap()).env("XTASK_PREPARED", "1");
    valgrind.args(["--test-threads=1", "sdk::", "frozen::", "value::", "nested::", "views::"]);
    // These two are long, and cross no boundary.
    valgrind.args(["--skip", "reads_what_serde_json_reads", "--skip", "at_any_size"]);
    let ran = Ran::of(&mut valgrind);
    ran.exits(0, &["ERROR SUMMARY: 0 errors"]);
    assert_mentions(
        &ran.stdout,
        &["test sdk::", "test frozen::", "test value::", "test nested::", "test views::"],
    );
}
