// Jumps through tables, in the shapes that compilers treat differently.
int sink(int);
void fail(const char *) __attribute__((noreturn));
void rare(int) __attribute__((cold));

#define CASE(n) case n: x = sink(x * (n + 3)) ^ (n + 7); break;
#define CASES4(n) CASE(n) CASE(n + 1) CASE(n + 2) CASE(n + 3)
#define CASES8(n) CASES4(n) CASES4(n + 4)
#define CASES32(n) CASES8(n) CASES8(n + 8) CASES8(n + 16) CASES8(n + 24)

int dense(int op, int x) {
	switch (op) { CASES8(10) CASES4(20) }
	return x;
}

// On AArch64, its entries take two bytes.
int wide(unsigned char op, int x) {
	switch (op) { CASES32(100) CASES32(132) CASES8(170) }
	return x;
}

int inMemory(const unsigned *op, int x) {
	switch (*op) { CASES8(0) CASES4(8) }
	return x;
}

int masked(unsigned op, int x) {
	switch (op & 15) { CASES8(0) CASES8(8) }
	return x;
}

// Neither has a comparison, and the first table has a hole.
int unguarded(int op, int x) {
	switch (op) { CASES8(0) CASES4(9) default: __builtin_unreachable(); }
	return x;
}

int unguardedToo(int op, int x) {
	switch (op) { CASES8(0) CASES4(8) default: __builtin_unreachable(); }
	return x + 1;
}

// The addresses of the tables are computed before the loop.
int nested(const unsigned char *code, int x) {
	for (;;) {
		switch (*code++) {
		CASES8(0) CASES4(8)
		case 12:
			switch (*code++) { CASES8(20) CASES4(28) default: fail("operand"); }
			break;
		case 13: return x;
		case 14: fail("opcode");
		}
	}
}

int withColdCases(int op, int x) {
	switch (op) {
	case 0: rare(x); return sink(x) + 5;
	CASES8(1) CASES4(9)
	case 13: rare(x + 1); fail("cold");
	}
	return x;
}

int threaded(const unsigned char *code, int x) {
	static const void *const labels[] = {&&add, &&call, 0, &&twice, &&stop};
	goto *labels[*code++];
add:
	x += *code++;
	goto *labels[*code++];
call:
	x = sink(x);
	goto *labels[*code++];
twice:
	x = sink(sink(x));
	goto *labels[*code++];
stop:
	return x;
}

// These are tail calls.
int (*const handlers[])(int, int) = {dense, unguarded, unguardedToo, withColdCases};

int dispatch(unsigned op, int x) { return op < 4 ? handlers[op](x, x) : 0; }

int forward(int (**table)(int), int op) { return table[op](op); }
