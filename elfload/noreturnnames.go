package elfload

import "strings"

// noReturnNames has functions of the common runtimes that never return. Their
// code is in another binary, or does not show it: it ends in a system call, or
// enters a handler by a return instruction.
var noReturnNames = setOf(`
	abort exit _exit _Exit quick_exit pthread_exit thrd_exit
	longjmp _longjmp siglongjmp __longjmp_chk
	__assert __assert_fail __assert_perror_fail __stack_chk_fail __stack_chk_fail_local
	__chk_fail __fortify_fail __libc_fatal __libc_start_main __pthread_unwind_next

	_Unwind_Resume __cxa_throw __cxa_rethrow __cxa_bad_cast __cxa_bad_typeid
	__cxa_throw_bad_array_new_length __cxa_call_unexpected __cxa_call_terminate
	__cxa_pure_virtual __cxa_deleted_virtual
	_ZSt9terminatev _ZSt10unexpectedv _ZSt21__glibcxx_assert_failPKciS0_S0_
	_ZSt17rethrow_exceptionNSt15__exception_ptr13exception_ptrE _ZSt17rethrow_exceptionSt13exception_ptr
	_ZNSt3__122__libcpp_verbose_abortEPKcz

	runtime.gopanic runtime.throw runtime.fatal runtime.Goexit runtime.panicBounds
`)

// noReturnImports has more of them, whose names a program may well give to a
// function of its own.
var noReturnImports = setOf("err errx verr verrx")

// noReturnKernelNames has those that Linux exports to its modules.
var noReturnKernelNames = setOf(`
	panic __stack_chk_fail fortify_panic __fortify_panic do_exit kthread_exit kthread_complete_and_exit
	__module_put_and_exit __module_put_and_kthread_exit
`)

func setOf(names string) map[string]bool {
	set := make(map[string]bool)
	for name := range strings.FieldsSeq(names) {
		set[name] = true
	}
	return set
}

// isNoReturnName reports whether a function of that name never returns, in whichever binary.
func isNoReturnName(name string) bool {
	// The helpers std::__throw_* of libstdc++ and libc++. A length precedes the name.
	for _, namespace := range []string{"_ZSt", "_ZNSt3__1"} {
		rest, ok := strings.CutPrefix(name, namespace)
		if ok && strings.HasPrefix(strings.TrimLeft(rest, "0123456789"), "__throw_") {
			return true
		}
	}
	return noReturnNames[name]
}
