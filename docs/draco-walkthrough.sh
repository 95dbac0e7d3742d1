#!/bin/sh
# The steps of draco-walkthrough.md: compares two settings of Draco, in a new directory.
# Needs pcqa, pcqa-server, pcqa-example and draco_encoder on the PATH. FRAMES and POINTS set the size.
set -eu
mkdir "${1:?usage: draco-walkthrough.sh NEW_DIRECTORY}"
cd "$1"
frames=${FRAMES:-12}

# encode_sequence FIGURE LEVEL BITS DIRECTORY
encode_sequence() {
  mkdir -p "$4"
  for frame in $(seq 1 "$frames"); do
    draco_encoder -point_cloud -cl "$2" -qp "$3" -i "$1/$frame.ply" -o "$4/$frame.drc" > /dev/null
  done
}

echo "== 1, 2. Encode, and list the encodes"
echo content,codec,rate,reference,distorted,bitstream,frames > jobs.csv
for variant in 0 1; do
  figure=figure$variant
  mkdir "$figure"
  for frame in $(seq 1 "$frames"); do
    pcqa-example example --float --points "${POINTS:-50000}" --variant "$variant" \
      --frame "$frame" > /dev/null
    mv example/reference.ply "$figure/$frame.ply"
  done
  for level in 0 7; do
    for bits in 6 7 8 9 10; do
      encoded=$figure/cl$level-qp$bits
      encode_sequence "$figure" "$level" "$bits" "$encoded"
      echo "$figure,draco-cl$level,qp$bits,$figure/%d.ply,$encoded/%d.drc,$encoded/%d.drc,1:$frames"
    done
  done >> jobs.csv
done
rm -r example

echo "== 3. Score and report"
pcqa batch jobs.csv --output results.csv --metric pointpca2 --metric psnr
pcqa report results.csv --output report.html --anchor draco-cl0

echo "== 4. Compare with an anchor from a spreadsheet"
# Stands in for your own: the quality of level 7, at twice its bits.
awk -F, '
  NR == 1 { for (i = 1; i <= NF; i++) column[$i] = i; print "Content;Codec;Bits;D1 PSNR (dB)" }
  $column["metric"] == "psnr" && $column["codec"] == "draco-cl7" {
    sum += $column["d1_psnr"]
    if ($column["frame"] != $column["frame_count"]) next
    printf "%s;last-year;%d;%.12f\n", $column["content"], 2 * $column["bits"], sum / $column["frame"]
    sum = 0
  }' results.csv | tr . , > anchor.csv
pcqa report results.csv anchor.csv --anchor last-year --output bd.csv > /dev/null
grep -e ^content -e 'cl7.*d1_psnr' bd.csv | cut -d, -f1-6

echo "== 5. Find the cheapest encode that scores 4, and look at the worst frames"
pcqa report results.csv --output report.html --anchor draco-cl0 --target 4 --fps 30 --pictures=1

echo "== 6. Gate a change"
cp results.csv baseline.csv
pcqa compare results.csv baseline.csv
# A faulty commit: one encode loses a bit of precision.
encode_sequence figure0 7 7 figure0/cl7-qp8
pcqa batch jobs.csv --output results.csv --metric pointpca2 --metric psnr
status=0
pcqa compare results.csv baseline.csv --measure pointpca2 || status=$?
echo "The gate's exit status: $status"
test "$status" = 1
