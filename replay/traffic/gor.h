/* GoReplay's files: records of "TYPE ID NANOSECONDS\n", a raw HTTP message, and a separator. */
#pragma once

#define GOR_MONKEYS "\xF0\x9F\x90\xB5\xF0\x9F\x99\x88\xF0\x9F\x99\x89"
#define GOR_SEPARATOR "\n" GOR_MONKEYS "\n"

enum gor_type { GOR_REQUEST = '1', GOR_RESPONSE = '2', GOR_REPLAYED_RESPONSE = '3' };
