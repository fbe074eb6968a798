import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.ToDoubleFunction;

/** Prints the seconds to load Model, then per row of rows.txt for a prediction and an interval. */
final class Loop {
  public static void main(String[] arguments) throws Exception {
    List<String> lines = Files.readAllLines(Path.of("rows.txt"));
    String[] names = lines.get(0).split(" ");
    List<Map<String, Object>> rows = new ArrayList<>();
    for (String line : lines.subList(1, lines.size())) {
      String[] cells = line.split(" ");
      Map<String, Object> row = new HashMap<>();
      for (int i = 0; i < names.length; i++) {
        row.put(names[i], Double.valueOf(cells[i]));
      }
      rows.add(row);
    }
    long start = System.nanoTime();
    Class.forName("Model");
    System.out.println((System.nanoTime() - start) / 1e9);
    time(rows, Model::predict);
    time(rows, row -> Model.predictInterval(row)[1]);
  }

  static void time(List<Map<String, Object>> rows, ToDoubleFunction<Map<String, Object>> score) {
    long best = Long.MAX_VALUE;
    for (int round = 0; round < 60; round++) {
      long start = System.nanoTime();
      if (rows.stream().mapToDouble(score).sum() == 0) {
        throw new IllegalStateException("nothing was scored");
      }
      best = Math.min(best, System.nanoTime() - start);
    }
    System.out.println(best / 1e9 / rows.size());
  }
}
