package recipes

import "testing"

func TestCargo(t *testing.T) {
	const dispatchCode = ` | sed -n '/dispatch.*>:$/,/^$/p'`
	r := follow(t, "cargo.md", "cargo", "rustc")
	r.copy("crate")
	r.run("unset CARGO_TARGET_DIR CARGO_ENCODED_RUSTFLAGS")

	r.section("Build, record, rebuild")
	r.wantOutput("target/release/app", appOutput)
	r.wantMatch("llvm-objdump -d target/release/app"+dispatchCode, inlinedCommon)
	r.section("See that it worked")

	// The check must tell of the loss that the page warns of.
	r.run(`sed -i 's/1\.0\.0/1.0.1/' steps/Cargo.toml
		RUSTFLAGS="$FLAGS -Z profile-sample-use=$PWD/app.prof" cargo build --release`)
	r.wantNoMatch("llvm-objdump -d target/release/app"+dispatchCode, inlinedCommon)
	r.wantMatch("! profgen --binary=target/release/app --check-profile=app.prof --min-fit=80%", `dispatch: gone`)

	r.run("{ echo 'mod steps {'; cat steps/src/lib.rs; echo '}'; sed 1d src/main.rs; } >app.rs")
	r.section("Without cargo")
	r.wantOutput("./app", appOutput)
	r.wantMatch("llvm-objdump -d app"+dispatchCode, inlinedCommon)
}
