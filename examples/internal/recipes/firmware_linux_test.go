package recipes

import (
	"regexp"
	"testing"
)

func TestFirmware(t *testing.T) {
	const (
		riscv = `CC=${CC/armv7a-none-eabi/riscv32-unknown-elf} BOARD=qemu-riscv32;`
		lto   = `CC="$CC -flto" LINK=${LINK/ -Wl,--gc-sections/};`
	)
	for name, settings := range map[string]string{
		"Arm with gc-sections":    "",
		"Arm with LTO":            lto,
		"RISC-V with gc-sections": riscv,
		"RISC-V with LTO":         riscv + lto,
	} {
		t.Run(name, func(t *testing.T) {
			r := follow(t, "firmware.md", "ld.lld-22", "qemu-arm", "qemu-riscv32", "make")
			r.copy("firmware")
			r.section("Prepare the target")
			r.run(settings)
			optimizeFirmware(r)
			coverFirmware(r)
		})
	}
}

func optimizeFirmware(r *recipe) {
	r.t.Helper()
	if output := r.section("Optimize"); output != "" {
		r.t.Errorf("the commands printed:\n%s", output)
	}
	r.wantMatch("$CC -fprofile-use=app.profdata -mllvm -disable-vp -S -emit-llvm app.c -o -",
		`"function_entry_count", i64 1000\b`, `"branch_weights", i32 125, i32 875\b`)

	// The part of the board's memory that the Makefile would ask a debugger for.
	r.section("Dump only the counters")
	r.run(`read -r start end size < <(profdata extract --print-range app.elf)
		dd if=ram.bin of=counters.bin bs=1 skip=$((start - 0x20000000)) count=$((end - start)) status=none
		mv app.profraw whole.profraw
		make app.profraw
		cmp app.profraw whole.profraw`)

	r.run("$CC -fprofile-generate -mllvm -disable-vp -c app.c; $CC $LINK start.o app.o -o app.elf; $BOARD app.elf >ram.bin")
	const extract = "profdata extract --address=0x20000000 app.elf ram.bin -o app.profraw"
	r.wantMatch(extract+" || echo status $?", `link with -Wl,--undefined=__llvm_profile_raw_version`, `status 1\n`)
	r.run(extract + " --instrumentation=ir; cmp app.profraw whole.profraw")
}

func coverFirmware(r *recipe) {
	r.t.Helper()
	output := r.section("Measure coverage")
	for _, line := range []string{`\| +125\| +alarms\+\+`, `\| +0\| +fault\(\);`, `\| +1\.00k\| +handle\(i\)`} {
		if !regexp.MustCompile(line).MatchString(output) {
			r.t.Errorf("the coverage does not match `%s`:\n%s", line, output)
		}
	}

	// Single bytes have a version symbol, and need it no more than other coverage does.
	r.run(`$CC -fprofile-instr-generate -fcoverage-mapping -mllvm -enable-single-byte-coverage -c app.c
		$CC $LINK start.o app.o -o app.elf
		$BOARD app.elf | profdata extract --address=0x20000000 app.elf - -o app.profraw
		profdata merge app.profraw -o app.profdata`)
	r.wantNoMatch("llvm-nm app.elf", `__llvm_profile_raw_version`)
	r.wantMatch("llvm-cov show app.elf -instr-profile=app.profdata",
		`\| +1\| +alarms\+\+`, `\| +0\| +fault\(\);`, `\| +1\| +handle\(i\)`)
}
