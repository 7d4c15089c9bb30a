const MAX_KEYWORDS = 10;
const MAX_READ_CHARS = 4000;

/** A small wiki cannot tell by counting that these mean nothing. */
const COMMON_WORDS = new Set(
  `about after again all also and any are because been before but can could did does doing don done for from get got
   had has have hello her here hey him his how into its just know let like make may more most much need not now off
   okay one only other our out over please she should some tell than thank thanks that the their them then there these
   they this those too use very want was way well were what when where which who why will with would yes you your`.split(
    /\s+/,
  ),
);

/** The words of a message that are most likely to name its subject. Long ones tend to be the rare ones. */
export function keywordsOf(text: string): string[] {
  const words =
    text
      .slice(0, MAX_READ_CHARS)
      .toLowerCase()
      .match(/[\p{L}\p{N}]{3,40}/gu) ?? [];
  return [...new Set(words)]
    .filter((word) => !COMMON_WORDS.has(word))
    .sort((a, b) => b.length - a.length)
    .slice(0, MAX_KEYWORDS);
}
