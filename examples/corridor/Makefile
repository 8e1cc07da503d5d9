SDK ?= ../../crates/envpull-sdk/include
CFLAGS ?= -O2

# macOS loads a library whatever its suffix, so one name serves every target.
lib/libcorridor.so: corridor.c $(SDK)/envpull.h
	mkdir -p lib
	$(CC) $(CFLAGS) -std=c99 -Wall -Wextra -shared -fPIC -I$(SDK) -o $@ corridor.c
