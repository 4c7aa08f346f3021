// The main program for live.c, which may be in a shared library.
int run(int move);

int main(int argc, char **argv) { return run(argc > 1); }
