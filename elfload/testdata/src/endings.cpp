// The function dies<X> calls one that never returns, and lives<X> one that may.
// The aliases keep the compiler from knowing which.
extern "C" {
int work(int);
[[noreturn]] void exit(int);
void stop() asm("abort");
void leave(int) asm("_exit");
void throwLengthError(const char *) asm("_ZSt20__throw_length_errorPKc");
[[gnu::cold]] void rare();
void (*volatile hook)() = stop;

#define OWN [[gnu::noinline, gnu::visibility("hidden")]] void
OWN fatal(int x) { work(x); __builtin_abort(); }
OWN eitherWay(int x) { if (x) { rare(); exit(1); } fatal(x); __builtin_unreachable(); }
OWN spins(int x) { for (;;) work(x); }
OWN traps(int) { __builtin_trap(); __builtin_unreachable(); }
OWN throws(int x) { throw x; }
OWN checks(int x) { if (x) fatal(x); }
OWN forwards(int x) { work(x); }
OWN recovers(int x) { try { for (;;) work(x); } catch (...) { rare(); } }
[[gnu::noinline]] void exported(int x) { work(x); __builtin_abort(); }

#define CALLER(name, callee) void name##Alias(int) asm(#callee); \
	int name(int x) { name##Alias(x); return x + 1; }
CALLER(diesFatal, fatal)
CALLER(diesEitherWay, eitherWay)
CALLER(diesSpinning, spins)
CALLER(diesTrapping, traps)
CALLER(diesThrowing, throws)
CALLER(diesExported, exported)
CALLER(livesChecking, checks)
CALLER(livesForwarding, forwards)
CALLER(livesRecovering, recovers)
int diesAborting(int x) { stop(); return x + 1; }
int diesExiting(int x) { leave(x); return x + 1; }
int diesOfLength(int x) { throwLengthError(""); return x + 1; }
int livesWorking(int x) { return work(x) + 1; }
int livesHooked(int x) { hook(); return x + 1; }
}
