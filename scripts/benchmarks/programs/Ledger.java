import java.util.HashMap;
import java.util.Map;

// Maps, strings and allocation, 30 frames deep. Prints the seconds that it took once warm.
public class Ledger {
  static final Map<String, Long> totals = new HashMap<>();

  static long post(int depth, int round) {
    if (depth > 0) return post(depth - 1, round) + 1;
    for (int i = 0; i < 2000; i++) totals.merge("account-" + (i * 31 + round) % 5000, (long) i, Long::sum);
    return totals.size();
  }

  public static void main(String[] arguments) {
    for (int round = 0; round < 3000; round++) post(30, round);
    long start = System.nanoTime();
    for (int round = 0; round < 10000; round++) post(30, round);
    System.out.println((System.nanoTime() - start) / 1e9);
  }
}
