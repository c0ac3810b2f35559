/*
 * codes.cuh
 *		A row's code: its point in bytes, at a scale of its own.
 *
 * README.md derives the floor that two codes give for the distance of their rows.
 */
#pragma once

#include "cuda/resident/positions.cuh"

namespace gj
{

/* Rows are ruled out, or measured, in squads of so many neighbours. */
constexpr uint32_t SQUAD = WARP;

/* Codes are multiplied so many bytes at a time. */
constexpr int CODE_STRETCH = 128;

/* The most probe rows whose codes one warp multiplies with a squad's. */
constexpr uint32_t MOST_AT_ONCE = 64;

struct alignas(16) CodeSize
{
	float scale;   /* the code times this is near the point */
	float length;  /* of that product */
	float squared; /* the same */
	float slack;   /* more than its distance from the point */
};

struct CodedView
{
	SideView rows;
	const uint4 *codes; /* in FragmentLayout */
	const CodeSize *sizes;
	int width; /* bytes of a code, or 0 if the format has none */
};

/* The codes of some positions under one metric, if its format has any. */
class Codes
{
  public:
	/* Room for so many, and none yet. */
	Codes(Share &share, GjFormat format, size_t capacity);

	static size_t row_bytes(GjFormat format);

	/* Makes the codes that are missing. centre is on the device, and the same in every call. */
	CodedView complete(Share &share, const Positions &positions, const double *centre);

  private:
	const GjFormat format;
	uint32_t count = 0;
	Array<char> codes;
	Array<CodeSize> sizes;
};

} // namespace gj
